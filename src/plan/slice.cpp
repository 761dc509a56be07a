// A job that touches more pages than a kernel can bind is cut into parts of its domain.

#include <algorithm>

#include "core/format.h"
#include "kernels/job_queries.h"
#include "kernels/lower.h"
#include "kernels/pages.h"
#include "plan/steps.h"

namespace weft::plan {
namespace {

using kernels::AxisSet;
using kernels::Job;

/// Cuts at a multiple of this keep the parts' accesses as aligned as the whole's.
constexpr int64_t aligned_cut = 128;

/// None for an opaque call, which was made to fit as it was traced.
size_t bindings_of(const Step& step, uint64_t page) {
  const bool may_need_scratch = step.runs(Job::Kind::reduce) || step.runs(Job::Kind::attention) ||
                                step.runs(Job::Kind::sort) || step.runs(Job::Kind::scan);
  return kernels::bindings_needed(step.jobs, page) + (may_need_scratch ? 1 : 0);
}

AxisSet cuttable_axes(const Job& job) {
  using Terms = kernels::AttentionTerms;
  if (job.kind == Job::Kind::attention) return 1U << Terms::batch | 1U << Terms::head;
  return job.kind == Job::Kind::sort ? 0 : kernels::outer_axes(job);
}

std::array<Job, 2> halve(const Job& job, size_t axis) {
  const int64_t half = job.domain[axis] / 2;
  const int64_t cut = half < aligned_cut ? half : half / aligned_cut * aligned_cut;
  std::array parts{job, job};
  parts[0].domain[axis] = cut;
  parts[1].domain[axis] -= cut;
  kernels::for_each_access(
      parts[1], [&](kernels::Access& access) { access.offset += cut * access.strides[axis]; });
  return parts;
}

/// The axis along which the job's accesses cover the most memory; -1 if a cut helps along none.
int widest_axis(const Job& job, uint64_t page) {
  Job smallest = job;
  int best = -1;
  int64_t best_reach = 0;
  for (size_t axis = 0; axis < job.domain.size(); ++axis) {
    if (!kernels::contains(cuttable_axes(job), axis)) continue;
    smallest.domain[axis] = 1;
    int64_t reach = 0;
    kernels::for_each_access(job, [&](const kernels::Access& access) {
      if (access.buffer >= 0) reach += std::abs(access.strides[axis]) * (job.domain[axis] - 1);
    });
    if (reach > best_reach) best = static_cast<int>(axis);
    best_reach = std::max(best_reach, reach);
  }
  const bool helps =
      kernels::bindings_needed({&smallest, 1}, page) < kernels::bindings_needed({&job, 1}, page);
  return helps ? best : -1;
}

}  // namespace

std::vector<Step> slice_to_fit(std::vector<Step> steps, const FusionLimits& limits) {
  std::vector<Step> fitting;
  std::ranges::reverse(steps);
  while (!steps.empty()) {
    Step step = std::move(steps.back());
    steps.pop_back();
    const size_t needed = bindings_of(step, limits.page_bytes);
    if (needed <= limits.max_buffers) {
      fitting.push_back(std::move(step));
      continue;
    }
    const Job& job = step.jobs[0];
    const int axis = widest_axis(job, limits.page_bytes);
    if (axis < 0) {
      fail<MemoryError>(
          "{} over {}: one sum, sort or lookup here spans {} buffers of {}, and the device binds "
          "{} at a time. Work on the array in pieces, or in a narrower type.",
          kernels::to_string(job.kind), job.domain, needed, format_bytes(limits.page_bytes),
          limits.max_buffers);
    }
    const std::array<Job, 2> parts = halve(job, axis);
    steps.push_back({{parts[1]}, nullptr, step.buffers, step.scalars});
    steps.push_back({{parts[0]}, nullptr, step.buffers, step.scalars});
  }
  return fitting;
}

}  // namespace weft::plan
