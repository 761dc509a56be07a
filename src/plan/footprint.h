#pragma once

#include <algorithm>
#include <set>
#include <span>

#include "plan/step.h"

namespace weft::plan {

/// The values that some steps read and write. See Plan::identities.
class Footprint {
 public:
  explicit Footprint(std::span<const int> identities) : identities_(identities) {}

  void add(const Step& step) {
    for (const int node : step.reads()) read_.insert(identities_[node]);
    for (const int node : step.writes()) written_.insert(identities_[node]);
  }

  bool conflicts_with(const Step& step) const {
    const auto is_written = [&](int node) { return written_.contains(identities_[node]); };
    const auto is_used = [&](int node) {
      return is_written(node) || read_.contains(identities_[node]);
    };
    return std::ranges::any_of(step.reads(), is_written) ||
           std::ranges::any_of(step.writes(), is_used);
  }

 private:
  std::span<const int> identities_;
  std::set<int> read_;
  std::set<int> written_;
};

}  // namespace weft::plan
