#include "plan/traffic.h"

#include <algorithm>
#include <map>

#include "kernels/job_queries.h"

namespace weft::plan {
namespace {

using kernels::Access;
using kernels::AttentionTerms;
using kernels::Job;
using kernels::Term;

/// Elements by the step's buffer number.
using Touched = std::map<int, int64_t>;

int64_t elements_of(const Access& access, const Job& job) {
  return kernels::extent(job, kernels::accessed_axes(job, access));
}

Touched elements_read(const Step& step) {
  Touched touched;
  std::vector<Access> seen;
  for (const Job& job : step.jobs) {
    for (const Term& term : job.terms) {
      if (term.kind != Term::Kind::load || std::ranges::count(seen, term.access) > 0) continue;
      seen.push_back(term.access);
      touched[term.access.buffer] += elements_of(term.access, job);
    }
  }
  return touched;
}

Touched elements_written(const Step& step) {
  Touched touched;
  for (const Job& job : step.jobs) {
    for (const kernels::Store& store : job.stores) {
      touched[store.access.buffer] += job.kind == Job::Kind::sort
                                          ? job.domain.elements() / job.domain.back() * job.keep
                                          : elements_of(store.access, job);
    }
  }
  return touched;
}

/// An opaque kernel is taken to touch each of its arrays once.
Touched opaque_elements(const Step& step, const Snapshot& graph) {
  Touched touched;
  for (int i = 0; step.opaque && i < step.opaque->fault_buffer(); ++i) {
    touched[i] = graph[step.buffers[i]].shape.elements();
  }
  return touched;
}

/// The keys that the queries see between them. A length that only the device knows counts as full.
int64_t visible_keys(const Step& step, const Snapshot& graph) {
  const Job& job = step.jobs[0];
  int64_t keys = job.domain[AttentionTerms::key];
  if (const Term& length = job.terms[AttentionTerms::key_length];
      length.kind == Term::Kind::scalar) {
    const uint64_t bits = graph.as<graph::Constant>(step.scalars[length.scalar])->bits;
    keys = std::clamp<int64_t>(static_cast<int32_t>(bits), 0, keys);
  }
  const int64_t queries = job.domain[AttentionTerms::query];
  const kernels::Attention& rule = job.attention;
  if (!rule.causal) return keys;
  if (!rule.queries_are_newest) return std::min(keys, queries);
  return rule.window == 0 ? keys : std::min(keys, rule.window + queries - 1);
}

Traffic add_up(const Step& step, const Snapshot& graph) {
  Traffic total;
  uint64_t largest = 0;
  for (const Touched& touched :
       {elements_read(step), elements_written(step), opaque_elements(step, graph)}) {
    for (const auto& [buffer, elements] : touched) {
      const graph::Node& node = graph[step.buffers[buffer]];
      // Views may overlap, and indices repeat.
      const uint64_t bytes = std::min<uint64_t>(elements * itemsize(node.dtype), node.bytes());
      total.bytes += bytes;
      if (bytes > largest) total.main_type = node.dtype;
      largest = std::max(largest, bytes);
    }
  }
  return total;
}

}  // namespace

Traffic traffic_of(const Step& step, const Snapshot& graph) {
  if (!step.runs(Job::Kind::attention)) return add_up(step, graph);
  Step visible = step;
  visible.jobs[0].domain[AttentionTerms::key] = visible_keys(step, graph);
  return add_up(visible, graph);
}

}  // namespace weft::plan
