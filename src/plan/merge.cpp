#include <algorithm>
#include <optional>
#include <set>

#include "kernels/pages.h"
#include "plan/steps.h"

namespace weft::plan {
namespace {

using kernels::Job;
using kernels::Term;

/// How far apart two steps may be: the projections of one attention layer are a few steps apart.
constexpr size_t window = 12;
constexpr size_t max_jobs = 4;

/// The nodes that a matvec reads to make its short operand; empty for any other step.
std::set<int> matvec_inputs(const Step& step) {
  std::set<int> nodes;
  if (!step.runs(Job::Kind::matvec)) return nodes;
  const std::vector<Term>& terms = step.jobs[0].terms;
  std::vector<bool> needed(terms.size());
  for (size_t i = terms.size(); i-- > 0;) {
    const Term& term = terms[i];
    if (term.kind == Term::Kind::dot) needed[term.args[0]] = true;
    if (!needed[i]) continue;
    if (term.kind == Term::Kind::load) nodes.insert(step.buffers[term.access.buffer]);
    for (const int arg : term.args) {
      if (arg >= 0) needed[arg] = true;
    }
  }
  return nodes;
}

bool touches(const Step& step, const std::vector<int>& nodes) {
  return std::ranges::find_first_of(step.buffers, nodes) != step.buffers.end();
}

std::optional<Step> merge(Step a, const Step& b, const FusionLimits& limits) {
  a.absorb(b);
  const size_t bindings = kernels::bindings_needed(a.jobs, limits.page_bytes);
  if (a.jobs.size() > max_jobs || bindings > limits.max_buffers) return std::nullopt;
  return a;
}

/// Merges the matvec at `first` with the next one that has its input and does not need its result.
/// The steps between them that do need it move to after the merged step, and the others to before.
/// They close up towards the end, which leaves the place `first` empty.
bool merge_with_later(std::vector<Step>& steps, size_t first, const FusionLimits& limits) {
  const std::set<int> inputs = matvec_inputs(steps[first]);
  if (inputs.empty()) return false;
  std::vector<int> dependent_nodes = steps[first].writes();
  std::vector<Step> before;
  std::vector<Step> after;
  for (size_t next = first + 1; next < std::min(steps.size(), first + window); ++next) {
    if (touches(steps[next], dependent_nodes)) {
      for (const int node : steps[next].writes()) dependent_nodes.push_back(node);
      after.push_back(steps[next]);
      continue;
    }
    std::optional<Step> merged;
    if (matvec_inputs(steps[next]) == inputs) merged = merge(steps[first], steps[next], limits);
    before.push_back(merged.value_or(steps[next]));
    if (!merged) continue;
    const auto start = steps.begin() + static_cast<ptrdiff_t>(first) + 1;
    std::ranges::move(after, std::ranges::move(before, start).out);
    return true;
  }
  return false;
}

}  // namespace

void merge_matvecs(std::vector<Step>& steps, const FusionLimits& limits) {
  std::vector<Step> kept;
  for (size_t first = 0; first < steps.size(); ++first) {
    if (!merge_with_later(steps, first, limits)) kept.push_back(std::move(steps[first]));
  }
  steps = std::move(kept);
}

}  // namespace weft::plan
