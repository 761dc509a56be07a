#include "models/language/stop_strings.h"

#include <algorithm>

namespace weft::models {

std::string StopStrings::push(std::string_view text) {
  if (found_) return {};
  held_ += text;

  size_t first = std::string::npos;
  for (const std::string& stop : stops_) first = std::min(first, held_.find(stop));
  if (first != std::string::npos) {
    found_ = true;
    return finish().substr(0, first);
  }

  size_t safe = 0;
  while (safe < held_.size() && !could_begin_a_stop(std::string_view(held_).substr(safe))) ++safe;
  std::string released = held_.substr(0, safe);
  held_.erase(0, safe);
  return released;
}

bool StopStrings::could_begin_a_stop(std::string_view text) const {
  return std::ranges::any_of(stops_,
                             [text](const std::string& stop) { return stop.starts_with(text); });
}

}  // namespace weft::models
