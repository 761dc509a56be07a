#include "kernels/job.h"

#include <algorithm>
#include <utility>

#include "core/key.h"
#include "kernels/job_queries.h"

namespace weft::kernels {
namespace {

void add_access(Key& key, const Access& access) {
  key.add(access.buffer, access.offset, access.strides, access.index, access.index_stride,
          access.index_bound, access.index_wraps, access.length, access.guards.size());
  for (const Guard& guard : access.guards) key.add(guard.position, guard.bound);
}

}  // namespace

int64_t extent(const Shape& domain, AxisSet axes) {
  int64_t product = 1;
  for (size_t axis = 0; axis < domain.size(); ++axis) {
    if (contains(axes, axis)) product *= domain[axis];
  }
  return product;
}

AxisSet all_axes(const Job& job) { return (AxisSet{1} << job.domain.size()) - 1; }

AxisSet strided_axes(const Shape& strides) {
  AxisSet axes = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] != 0) axes |= AxisSet{1} << axis;
  }
  return axes;
}

const Term* main_load(const Job& job, int term) {
  std::vector<bool> needed(job.terms.size());
  needed[term] = true;
  const Term* best = nullptr;
  for (int i = term; i >= 0; --i) {
    const Term& each = job.terms[i];
    if (!needed[i]) continue;
    for (const int arg : each.args) {
      if (arg >= 0) needed[arg] = true;
    }
    if (each.kind != Term::Kind::load) continue;
    if (best == nullptr || extent(job, each.varies) > extent(job, best->varies)) best = &each;
  }
  return best;
}

ElementRange element_range(const Access& access, const Shape& domain) {
  ElementRange range{access.offset, access.offset};
  const auto reach = [&](int64_t stride, int64_t count) {
    (stride < 0 ? range.lowest : range.highest) += stride * (count - 1);
  };
  for (size_t axis = 0; axis < domain.size(); ++axis) reach(access.strides[axis], domain[axis]);
  if (access.index >= 0) reach(access.index_stride, access.index_bound);
  if (access.guards.empty()) return range;
  return {std::clamp<int64_t>(range.lowest, 0, access.length - 1),
          std::clamp<int64_t>(range.highest, 0, access.length - 1)};
}

MatmulAxes matmul_axes(const Job& job) {
  AxisSet left = 0;
  AxisSet right = 0;
  for (const Term& term : job.terms) {
    if (term.kind != Term::Kind::dot) continue;
    left |= job.terms[term.args[0]].varies;
    right |= job.terms[term.args[1]].varies;
  }
  const AxisSet outer = outer_axes(job);
  MatmulAxes axes{.batch = outer & left & right,
                  .rows = outer & left & ~right,
                  .columns = outer & right & ~left,
                  .spread = outer & ~left & ~right};
  // A tiled matmul has no spread axes. Those that neither operand varies along cost the least as
  // rows.
  if (job.kind == Job::Kind::matmul) axes.rows |= std::exchange(axes.spread, 0);
  return axes;
}

std::string identity(const Job& job) {
  Key key;
  key.add(job.kind, job.domain, job.inner, job.attention.scale, job.attention.causal,
          job.attention.queries_are_newest, job.attention.window, job.keep, job.descending,
          job.scanned, job.fault_buffer, job.terms.size());
  for (const Term& term : job.terms) {
    key.add(term.kind, term.dtype, term.op, term.reduction, term.args, term.scalar, term.varies);
    add_access(key, term.access);
  }
  for (const Store& store : job.stores) {
    key.add(store.value, store.mask);
    add_access(key, store.access);
  }
  return key.take();
}

}  // namespace weft::kernels
