#include "plan/step.h"

#include <algorithm>

namespace weft::plan {
namespace {

int find_or_add(std::vector<int>& list, int value) {
  auto found = std::ranges::find(list, value);
  if (found == list.end()) found = list.insert(list.end(), value);
  return static_cast<int>(found - list.begin());
}

}  // namespace

int Step::buffer_for(int node) { return find_or_add(buffers, node); }
int Step::scalar_for(int node) { return find_or_add(scalars, node); }

std::vector<int> Step::reads() const {
  std::vector<int> nodes;
  for (int i = 0; opaque && i < opaque->fault_buffer(); ++i) {
    if (i < opaque->reads || opaque->results[i - opaque->reads].is_seeded) {
      find_or_add(nodes, buffers[i]);
    }
  }
  for (const kernels::Job& job : jobs) {
    for (const kernels::Term& term : job.terms) {
      if (term.kind == kernels::Term::Kind::load) find_or_add(nodes, buffers[term.access.buffer]);
    }
  }
  return nodes;
}

std::vector<int> Step::writes() const {
  if (opaque) return {buffers.begin() + opaque->reads, buffers.begin() + opaque->fault_buffer()};
  std::vector<int> nodes;
  for (const kernels::Job& job : jobs) {
    for (const kernels::Store& store : job.stores) find_or_add(nodes, buffers[store.access.buffer]);
  }
  return nodes;
}

void Step::absorb(Step other) {
  for (kernels::Job& job : other.jobs) {
    kernels::for_each_access(job, [&](kernels::Access& access) {
      if (access.buffer >= 0) access.buffer = buffer_for(other.buffers[access.buffer]);
    });
    for (kernels::Term& term : job.terms) {
      if (term.scalar >= 0) term.scalar = scalar_for(other.scalars[term.scalar]);
    }
    if (job.fault_buffer >= 0) job.fault_buffer = buffer_for(fault_record);
    jobs.push_back(std::move(job));
  }
}

}  // namespace weft::plan
