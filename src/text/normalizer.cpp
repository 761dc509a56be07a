#include "text/normalizer.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

#include "text/pattern.h"
#include "text/spec.h"
#include "text/utf8.h"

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

Normalizer sequence(const std::vector<io::Json>& items) {
  std::vector<Normalizer> steps;
  steps.reserve(items.size());
  for (const io::Json& item : items) steps.push_back(read_normalizer(item));
  return [steps](std::string_view text) {
    std::string result(text);
    for (const Normalizer& step : steps) result = step(result);
    return result;
  };
}

}  // namespace

Normalizer read_normalizer(const std::optional<io::Json>& json) {
  if (!json) return sequence({});
  const auto type = json->get<std::string_view>("type");
  if (type == "Sequence") return sequence((*json)["normalizers"].items());
  if (type == "NFC") return unicode_form(UTF8PROC_COMPOSE);
  if (type == "NFD") return unicode_form(UTF8PROC_DECOMPOSE);
  if (type == "NFKC") return unicode_form(UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  if (type == "NFKD") return unicode_form(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
  if (type == "Prepend") return prepend(*json);
  if (type == "Replace") return replace(*json);
  reject_unsupported((*json)["type"], "NFC, NFD, NFKC, NFKD, Prepend, Replace and Sequence");
}

}  // namespace weft::text
