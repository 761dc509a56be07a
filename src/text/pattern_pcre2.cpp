#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <limits>
#include <new>
#include <optional>

#include "core/format.h"
#include "core/utf8.h"
#include "text/pattern.h"
#include "text/time_limit.h"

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
  const uint64_t steps = 1'000'000 + (100 * uint64_t{text_size});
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

Owned<pcre2_code> compile_pattern(std::string_view expression, uint32_t options) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(code_units(expression), expression.size(),
                    options | PCRE2_UTF | PCRE2_USE_OFFSET_LIMIT, &error, &offset, nullptr);
  if (code == nullptr) throw ValueError(error_message(error));
  return {code, pcre2_code_free};
}

/// The searches of one text. PCRE2 counts steps afresh at each place where a match may start, so a
/// call gets few places and few steps. What needs more is run again, under the clock.
class Search {
 public:
  Search(const pcre2_code* quick, const pcre2_code* watched, std::string_view text)
      : quick_(quick), watched_(watched), text_(text) {
    constexpr uint32_t most_kibibytes = 256 << 10;
    if (!data_ || !context_) throw std::bad_alloc();
    pcre2_set_heap_limit(context_.get(), most_kibibytes);
    pcre2_set_callout(context_.get(), watch, nullptr);
  }

  std::optional<Match> first_from(size_t from) {
    constexpr size_t places = 256;
    constexpr uint32_t few_steps = 1000;
    while (true) {
      size_t last = std::min(from + places, text_.size());
      while (last < text_.size() && is_continuation(text_[last])) --last;
      pcre2_set_offset_limit(context_.get(), last);
      TimeLimit::spend(few_steps);
      int result = run(quick_, from, few_steps);
      if (result < PCRE2_ERROR_NOMATCH) result = run_watched(from);
      if (result >= 0) {
        const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data_.get());
        return Match{bounds[0], bounds[1]};
      }
      if (last == text_.size()) return std::nullopt;
      from = last;
    }
  }

 private:
  /// PCRE2 calls it before each item of the watched pattern. No exception may pass through C.
  static int watch(pcre2_callout_block*, void*) try {
    constexpr size_t bytes_of_an_item = 64;
    TimeLimit::spend(bytes_of_an_item);
    return 0;
  } catch (const ValueError&) {
    return PCRE2_ERROR_CALLOUT;
  }

  int run(const pcre2_code* code, size_t from, uint32_t steps) {
    pcre2_set_match_limit(context_.get(), steps);
    // Checking the UTF-8 again at each match would take quadratic time.
    return pcre2_match(code, code_units(text_), text_.size(), from, PCRE2_NO_UTF_CHECK, data_.get(),
                       context_.get());
  }

  int run_watched(size_t from) {
    const int result = run(watched_, from, step_limit(text_.size()));
    if (result >= PCRE2_ERROR_NOMATCH) return result;
    if (result == PCRE2_ERROR_CALLOUT) fail<ValueError>("{}", slow_pattern);
    fail<ValueError>("encode: the tokenizer's regular expression gave up at byte {}: {}.", from,
                     error_message(result));
  }

  const pcre2_code* quick_;
  const pcre2_code* watched_;
  std::string_view text_;
  Owned<pcre2_match_data> data_{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> context_{pcre2_match_context_create(nullptr),
                                      pcre2_match_context_free};
};

}  // namespace

class Pattern::Compiled {
 public:
  Compiled(std::string_view expression, uint32_t options)
      : quick_(compile_pattern(expression, options)),
        watched_(compile_pattern(expression, options | PCRE2_AUTO_CALLOUT)) {
    pcre2_jit_compile(quick_.get(), PCRE2_JIT_COMPLETE);  // without a JIT, matching interprets
  }

  std::vector<Match> find_all(std::string_view text) const {
    const TimeLimit limit(slow_pattern, text.size());
    Search search(quick_.get(), watched_.get(), text);
    std::vector<Match> matches;
    size_t from = 0;
    while (const auto match = search.first_from(from)) {
      const bool repeats_end = !matches.empty() && matches.back().end == match->end;
      if (!repeats_end) matches.push_back(*match);
      if (match->end == text.size()) break;
      from = match->end;
      if (match->begin == match->end) from += first_character(text.substr(from)).size();
    }
    return matches;
  }

 private:
  Owned<pcre2_code> quick_;
  Owned<pcre2_code> watched_;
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
