#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>

#include "core/format.h"
#include "text/pattern.h"
#include "text/utf8.h"

namespace weft::text {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR code_units(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

std::string error_message(int code) {
  std::array<PCRE2_UCHAR, 256> buffer{};
  pcre2_get_error_message(code, buffer.data(), buffer.size());
  return reinterpret_cast<const char*>(buffer.data());
}

/// Grows with the text, so that a long run of spaces passes and runaway backtracking still ends.
uint32_t step_limit(size_t text_size) {
  const uint64_t steps = 10'000'000 + (100 * uint64_t{text_size});
  return static_cast<uint32_t>(std::min<uint64_t>(steps, std::numeric_limits<uint32_t>::max()));
}

/// The length of the escape, with any braces, or of the single byte that `rest` starts with.
size_t lexeme_length(std::string_view rest) {
  if (rest[0] != '\\' || rest.size() == 1) return 1;
  const bool has_braces =
      rest.starts_with("\\p{") || rest.starts_with("\\P{") || rest.starts_with("\\x{");
  return has_braces ? std::min(rest.find('}'), rest.size() - 1) + 1 : 2;
}

/// The construct at the front of `rest` that the two engines read differently, if there is one.
std::string_view ambiguous_construct(std::string_view rest, bool in_class) {
  using List = std::initializer_list<std::string_view>;
  const auto first_of = [&](List constructs) {
    const auto* found =
        std::ranges::find_if(constructs, [&](std::string_view c) { return rest.starts_with(c); });
    return found == constructs.end() ? std::string_view() : *found;
  };
  const auto escape = first_of({"\\w", "\\W", "\\b", "\\B", "\\h", "\\H", "\\v", "\\C"});
  if (!escape.empty()) return escape;
  return in_class ? first_of({"[", "&&"}) : first_of({"}+", "(?m"});
}

std::string to_pcre2_syntax(std::string_view rest) {
  std::string translated;
  bool in_class = false;
  while (!rest.empty()) {
    if (const auto construct = ambiguous_construct(rest, in_class); !construct.empty()) {
      fail<ValueError>("Weft does not support \"{}\" there", construct);
    }
    const std::string_view lexeme = rest.substr(0, lexeme_length(rest));
    rest.remove_prefix(lexeme.size());
    if (lexeme == "[" || lexeme == "]") in_class = lexeme == "[";
    // PCRE2's \s also takes U+180E, which Unicode no longer counts as a space.
    translated += lexeme == "\\s"   ? "\\p{White_Space}"
                  : lexeme == "\\S" ? "\\P{White_Space}"
                                    : lexeme;
  }
  return translated;
}

}  // namespace

class Pattern::Compiled {
 public:
  Compiled(std::string_view expression, uint32_t options) {
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(code_units(expression), expression.size(), options | PCRE2_UTF,
                              &error, &offset, nullptr));
    if (!code_) throw ValueError(error_message(error));
    pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // without a JIT, matching interprets
  }

  std::vector<Match> find_all(std::string_view text) const {
    const Owned<pcre2_match_data> data(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
    const Owned<pcre2_match_context> context(pcre2_match_context_create(nullptr),
                                             pcre2_match_context_free);
    if (!data || !context) throw std::bad_alloc();
    pcre2_set_match_limit(context.get(), step_limit(text.size()));

    std::vector<Match> matches;
    size_t from = 0;
    while (search(text, from, data.get(), context.get())) {
      const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
      const Match match{bounds[0], bounds[1]};
      const bool repeats_end = !matches.empty() && matches.back().end == match.end;
      if (!repeats_end) matches.push_back(match);
      if (match.end == text.size()) break;
      from = match.end;
      if (match.begin == match.end) from += first_character(text.substr(from)).size();
    }
    return matches;
  }

 private:
  bool search(std::string_view text, size_t from, pcre2_match_data* data,
              pcre2_match_context* context) const {
    // Checking the UTF-8 again at each match would take quadratic time.
    const auto run = [&](uint32_t options) {
      return pcre2_match(code_.get(), code_units(text), text.size(), from,
                         options | PCRE2_NO_UTF_CHECK, data, context);
    };
    int result = run(0);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = run(PCRE2_NO_JIT);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
      fail<ValueError>("encode: the tokenizer's regular expression gave up at byte {}: {}.", from,
                       error_message(result));
    }
    return result >= 0;
  }

  Owned<pcre2_code> code_{nullptr, pcre2_code_free};
};

Pattern Pattern::literal(std::string_view text) {
  return Pattern(std::make_shared<Compiled>(text, PCRE2_LITERAL));
}

Pattern Pattern::regex(std::string_view expression) {
  return Pattern(
      std::make_shared<Compiled>(to_pcre2_syntax(expression), PCRE2_UCP | PCRE2_MULTILINE));
}

std::vector<Match> Pattern::find_all(std::string_view text) const {
  return text.empty() ? std::vector<Match>() : compiled_->find_all(text);
}

}  // namespace weft::text
