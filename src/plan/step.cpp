#include "plan/step.h"

#include <algorithm>

#include "core/find_or_add.h"

namespace weft::plan {

int Step::buffer_for(int node) { return find_or_add(buffers, node); }
int Step::scalar_for(int node) { return find_or_add(scalars, node); }

uint64_t Step::cost() const {
  if (opaque) {
    const auto [x, y, z] = opaque->groups;
    const lang::Kernel& kernel = opaque->code->kernel();
    return uint64_t{x} * y * z * kernel.threads * std::max<size_t>(kernel.code.size(), 64);
  }
  uint64_t total = 0;
  for (const kernels::Job& job : jobs) {
    auto points = static_cast<uint64_t>(job.domain.elements());
    if (job.kind == kernels::Job::Kind::attention) points /= job.domain.back();
    total += points * (job.kind == kernels::Job::Kind::matmul ? 2 : 4 * job.terms.size());
  }
  return total;
}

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
