#include "text/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

#include "core/utf8.h"
#include "text/character_map.h"
#include "text/pattern.h"
#include "text/spec.h"
#include "text/unicode.h"

namespace weft::text {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

CodePoints decompose(std::string_view text, utf8proc_option_t options) {
  CodePoints points;
  std::array<utf8proc_int32_t, 18> parts{};  // U+FDFA has the longest decomposition
  while (!text.empty()) {
    const auto point = static_cast<utf8proc_int32_t>(pop_code_point(text));
    const auto count = utf8proc_decompose_char(point, parts.data(), parts.size(), options, nullptr);
    points.insert(points.end(), parts.begin(), parts.begin() + count);
  }
  return points;
}

/// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(CodePoints& points) {
  const auto rank = [](utf8proc_int32_t point) {
    return utf8proc_get_property(point)->combining_class;
  };
  for (auto run = points.begin(); run != points.end();) {
    const auto end = std::ranges::find(run, points.end(), 0, rank);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, rank);
    run = end == points.end() ? end : end + 1;
  }
}

Normalizer unicode_form(int flags) {
  return [options =
              static_cast<utf8proc_option_t>(flags | UTF8PROC_STABLE)](std::string_view text) {
    CodePoints points = decompose(text, options);
    order_marks(points);
    points.resize(
        static_cast<size_t>(utf8proc_normalize_utf32(points.data(), std::ssize(points), options)));
    std::string result;
    for (const auto point : points) append_code_point(result, static_cast<char32_t>(point));
    return result;
  };
}

Normalizer prepend(const io::Json& json) {
  return [prefix = json.get<std::string>("prepend")](std::string_view text) {
    return text.empty() ? std::string() : prefix + std::string(text);
  };
}

Normalizer replace(const io::Json& json) {
  return [pattern = Pattern::from_json(json["pattern"]),
          content = json.get<std::string>("content")](std::string_view text) {
    return pattern.replace_all(text, content);
  };
}

Normalizer without(bool (*unwanted)(char32_t)) {
  return [unwanted](std::string_view text) {
    std::string result;
    while (!text.empty()) {
      if (const char32_t point = pop_code_point(text); !unwanted(point)) {
        append_code_point(result, point);
      }
    }
    return result;
  };
}

Normalizer strip_spaces(const io::Json& json) {
  return [start = json.get<bool>("strip_left"),
          end = json.get<bool>("strip_right")](std::string_view text) {
    if (start) text = trim_start(text, is_white_space);
    return std::string(end ? trim_end(text, is_white_space) : text);
  };
}

Normalizer chain(std::vector<Normalizer> steps) {
  return [steps = std::move(steps)](std::string_view text) {
    std::string result(text);
    for (const Normalizer& step : steps) {
      result = step(result);
      check_growth(result.size(), text.size());
    }
    return result;
  };
}

/// Drops what cannot be seen, and makes all white space plain.
std::string clean(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t point = pop_code_point(text);
    const bool is_layout = point == '\t' || point == '\n' || point == '\r';
    if (point == U'\ufffd' || (is_control(point) && !is_layout)) continue;
    append_code_point(result, is_white_space(point) ? U' ' : point);
  }
  return result;
}

/// The blocks that `tokenizers` counts.
bool is_ideograph(char32_t point) {
  constexpr std::array<std::pair<char32_t, char32_t>, 7> blocks = {{{0x3400, 0x4dbf},
                                                                    {0x4e00, 0x9fff},
                                                                    {0xf900, 0xfaff},
                                                                    {0x20000, 0x2a6df},
                                                                    {0x2a700, 0x2b81f},
                                                                    {0x2b920, 0x2ceaf},
                                                                    {0x2f800, 0x2fa1f}}};
  return std::ranges::any_of(
      blocks, [&](const auto& block) { return point >= block.first && point <= block.second; });
}

std::string isolate_ideographs(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    const std::string_view margin = is_ideograph(pop_code_point(text)) ? " " : "";
    result.append(margin).append(character).append(margin);
  }
  return result;
}

Normalizer bert(const io::Json& json) {
  const bool lowercase = json.get("lowercase", true);
  std::vector<Normalizer> steps;
  if (json.get("clean_text", true)) steps.emplace_back(clean);
  if (json.get("handle_chinese_chars", true)) steps.emplace_back(isolate_ideographs);
  if (json.get("strip_accents", lowercase)) {
    steps.push_back(unicode_form(UTF8PROC_DECOMPOSE));
    steps.push_back(without(is_nonspacing_mark));
  }
  if (lowercase) steps.emplace_back(to_lower);
  return chain(std::move(steps));
}

Normalizer read_normalizer_step(const io::Json& json) {
  const auto type = json.get<std::string_view>("type");
  if (type == "NFC") return unicode_form(UTF8PROC_COMPOSE);
  if (type == "NFD") return unicode_form(UTF8PROC_DECOMPOSE);
  if (type == "NFKC") return unicode_form(UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  if (type == "NFKD") return unicode_form(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
  if (type == "Prepend") return prepend(json);
  if (type == "Replace") return replace(json);
  if (type == "BertNormalizer") return bert(json);
  if (type == "Lowercase") return to_lower;
  if (type == "Precompiled") return read_character_map(json["precompiled_charsmap"]);
  if (type == "Strip") return strip_spaces(json);
  if (type == "StripAccents") return without(is_mark);
  reject_unsupported(json["type"],
                     "BertNormalizer, Lowercase, NFC, NFD, NFKC, NFKD, Precompiled, Prepend, "
                     "Replace, Strip, StripAccents and Sequence");
}

}  // namespace

Normalizer read_normalizer(const std::optional<io::Json>& json) {
  std::vector<Normalizer> steps;
  if (json)
    std::ranges::transform(read_steps(*json, "normalizers"), std::back_inserter(steps),
                           read_normalizer_step);
  return chain(std::move(steps));
}

}  // namespace weft::text
