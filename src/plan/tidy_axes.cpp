#include "plan/tidy_axes.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/job_queries.h"

namespace weft::plan {
namespace {

using kernels::AxisSet;
using kernels::contains;
using kernels::Job;
using kernels::Term;

AxisSet without_axis(AxisSet axes, size_t axis) {
  return (axes & ((1U << axis) - 1)) | (axes >> (axis + 1) << axis);
}

void erase_axis(kernels::Job& job, size_t axis) {
  job.domain.erase(axis);
  job.inner = without_axis(job.inner, axis);
  for (kernels::Term& term : job.terms) term.varies = without_axis(term.varies, axis);
  kernels::for_each_access(job, [&](kernels::Access& access) { access.strides.erase(axis); });
}

bool merges_with_next(const kernels::Job& job, size_t axis) {
  const auto alike = [&](AxisSet axes) { return contains(axes, axis) == contains(axes, axis + 1); };
  bool merges = alike(job.inner);
  for (const kernels::Term& term : job.terms) merges &= alike(term.varies);
  kernels::for_each_access(job, [&](const kernels::Access& access) {
    merges &= access.strides[axis] == access.strides[axis + 1] * job.domain[axis + 1];
  });
  return merges;
}

void drop_unit_axes(Job& job) {
  for (size_t axis = job.domain.size(); axis-- > 0;) {
    // Kernels may count on one axis, and on an inner one if they sum.
    const bool is_needed = job.domain.size() == 1 || job.inner == 1U << axis;
    if (job.domain[axis] == 1 && !is_needed) erase_axis(job, axis);
  }
}

void merge_neighbours(Job& job) {
  for (size_t axis = job.domain.size() - 1; axis-- > 0;) {
    if (!merges_with_next(job, axis)) continue;
    job.domain[axis + 1] *= job.domain[axis];
    erase_axis(job, axis);
  }
}

/// Sorts `axes` among their own places, the largest of `strides` first.
void sort_axes(Job& job, AxisSet axes, const Shape& strides) {
  Shape sorted;
  for (size_t axis = 0; axis < job.domain.size(); ++axis) {
    if (contains(axes, axis)) sorted.push_back(static_cast<int64_t>(axis));
  }
  std::ranges::stable_sort(sorted, std::greater{},
                           [&](int64_t axis) { return std::abs(strides[axis]); });
  Shape sources;
  const int64_t* next = sorted.begin();
  for (size_t axis = 0; axis < job.domain.size(); ++axis) {
    sources.push_back(contains(axes, axis) ? *next++ : static_cast<int64_t>(axis));
  }
  const auto permute = [&](Shape& values) {
    const Shape old = values;
    for (size_t axis = 0; axis < old.size(); ++axis) values[axis] = old[sources[axis]];
  };
  permute(job.domain);
  kernels::for_each_access(job, [&](kernels::Access& access) { permute(access.strides); });
  for (Term& term : job.terms) {
    const AxisSet old = std::exchange(term.varies, 0);
    for (size_t axis = 0; axis < sources.size(); ++axis) {
      if (contains(old, sources[axis])) term.varies |= 1U << axis;
    }
  }
}

/// A matmul's stores run along its columns, and its depth follows the larger operand's memory.
void orient_matmul(Job& job) {
  Term& dot = *std::ranges::find(job.terms, Term::Kind::dot, &Term::kind);
  const kernels::MatmulAxes axes = kernels::matmul_axes(job);
  if (axes.columns != 0 && axes.rows > axes.columns && job.stores[0].access.index < 0) {
    std::swap(dot.args[0], dot.args[1]);
  }
  const Term* load = kernels::main_load(job, static_cast<int>(&dot - job.terms.data()));
  if (load == nullptr || (job.inner & ~load->varies) != 0) return;
  sort_axes(job, job.inner, Shape(load->access.strides));
}

}  // namespace

void tidy_axes(Job& job) {
  drop_unit_axes(job);
  if (const kernels::Access& target = job.stores[0].access; target.index < 0) {
    sort_axes(job, kernels::outer_axes(job), Shape(target.strides));
  }
  if (job.kind == Job::Kind::matmul) orient_matmul(job);
  merge_neighbours(job);
}

}  // namespace weft::plan
