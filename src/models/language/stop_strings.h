#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::models {

/// Passes a stream of text through, up to the first stop string.
class StopStrings {
 public:
  explicit StopStrings(std::vector<std::string> stops) : stops_(std::move(stops)) {}

  /// The text that can no longer be part of a stop string. Nothing once one has been found.
  std::string push(std::string_view text);

  /// The text held back, once no more follows.
  std::string finish() { return std::exchange(held_, {}); }

  bool found() const { return found_; }

 private:
  bool could_begin_a_stop(std::string_view text) const;

  std::vector<std::string> stops_;
  std::string held_;
  bool found_ = false;
};

}  // namespace weft::models
