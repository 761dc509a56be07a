#include "text/pattern.h"

#include "core/format.h"
#include "text/spec.h"

namespace weft::text {

Pattern Pattern::from_json(const io::Json& json) {
  try {
    if (const auto text = json.find("String")) return literal(text->as<std::string_view>());
    return regex(json.get<std::string_view>("Regex"));
  } catch (const ValueError& error) {
    json.reject(weft::format("cannot be used as a pattern: {}", error.what()));
  }
}

std::string Pattern::replace_all(std::string_view text, std::string_view replacement) const {
  std::string result;
  size_t copied = 0;
  for (const Match& match : find_all(text)) {
    result.append(text.substr(copied, match.begin - copied)).append(replacement);
    check_growth(result.size(), text.size());
    copied = match.end;
  }
  return result.append(text.substr(copied));
}

}  // namespace weft::text
