#include <algorithm>
#include <set>
#include <utility>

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
  if (step.jobs.empty() || step.jobs[0].kind != Job::Kind::matvec) return nodes;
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

bool fit_together(const Step& a, const Step& b, size_t max_buffers) {
  std::set<int> buffers(a.buffers.begin(), a.buffers.end());
  buffers.insert(b.buffers.begin(), b.buffers.end());
  return buffers.size() <= max_buffers && a.jobs.size() + b.jobs.size() <= max_jobs;
}

}  // namespace

// A matvec moves down to the next one with its input, unless something on the way needs its result.
void merge_matvecs(std::vector<Step>& steps, size_t max_buffers) {
  for (size_t first = 0; first < steps.size(); ++first) {
    const std::set<int> inputs = matvec_inputs(steps[first]);
    if (inputs.empty()) continue;
    const std::vector<int> results = steps[first].writes();
    for (size_t next = first + 1; next < std::min(steps.size(), first + window); ++next) {
      if (touches(steps[next], results)) break;
      if (matvec_inputs(steps[next]) != inputs) continue;
      if (!fit_together(steps[first], steps[next], max_buffers)) continue;
      steps[first].absorb(std::move(steps[next]));
      steps[next] = std::exchange(steps[first], {});
      break;
    }
  }
  std::erase_if(steps, [](const Step& step) { return step.jobs.empty(); });
}

}  // namespace weft::plan
