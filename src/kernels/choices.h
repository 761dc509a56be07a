#pragma once

// Where several kernels can run a job, the device's properties pick one, unless tuning knows
// better.

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::kernels {

struct Choice {
  std::string problem;  ///< Names a class of jobs that are alike; empty if there was no choice.
  std::vector<std::string> candidates;
  size_t taken = 0;
};

struct Choices {
  /// The candidate that tuning found best, by problem.
  std::map<std::string, std::string> winners;
  /// Every job takes its candidate of this number, modulo their count.
  std::optional<size_t> forced;
};

}  // namespace weft::kernels
