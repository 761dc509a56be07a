// Steps that need no barrier between them run side by side, so a step moves up to join others.

#include <algorithm>

#include "plan/footprint.h"
#include "plan/steps.h"

namespace weft::plan {
namespace {

/// How many steps one may overtake: the projections of an attention layer are a few steps apart.
constexpr size_t most_overtaken = 8;
/// A larger result fills the GPU alone, and making it early would only hold its memory for longer.
constexpr uint64_t largest_moved_bytes = 16 << 20;

}  // namespace

void gather_independent_steps(std::vector<Step>& steps, const Snapshot& graph,
                              std::span<const int> identities) {
  const auto is_small = [&](int node) { return graph[node].bytes() <= largest_moved_bytes; };
  for (auto end = steps.begin(); end != steps.end();) {
    // The steps before `end` are placed. This round adds those that wait for none of the rest.
    Footprint earlier(identities);
    for (auto step = end; step != steps.end() && step - end <= ptrdiff_t{most_overtaken}; ++step) {
      const bool joins = !earlier.conflicts_with(*step) &&
                         (step == end || std::ranges::all_of(step->writes(), is_small));
      earlier.add(*step);
      if (joins) std::rotate(end++, step, step + 1);
    }
  }
}

}  // namespace weft::plan
