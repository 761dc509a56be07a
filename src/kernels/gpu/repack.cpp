#include "kernels/gpu/repack.h"

#include <algorithm>
#include <utility>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/kernels.h"

namespace weft::kernels::gpu {
namespace {

constexpr int64_t least_channels = 16;
constexpr int64_t least_repacked_uses = 512;
constexpr int64_t most_repacked_elements = 1 << 23;

bool is_summed_load(const Job& job, const Term& term) {
  return term.kind == Term::Kind::load && (term.varies & job.inner) != 0;
}

bool is_scattered_weight(const Job& job, const Term& term, int axis) {
  if (!is_summed_load(job, term) || term.access.index >= 0 || !term.access.guards.empty())
    return false;
  return term.access.strides[axis] > 1 && extent(job, term.varies) <= most_repacked_elements &&
         extent(job, all_axes(job) & ~term.varies) >= least_repacked_uses;
}

/// Row-major over `axes`, but with `fastest` last.
Shape packed_strides(const Job& job, AxisSet axes, int fastest) {
  Shape strides = Shape::filled(job.domain.size(), 0);
  strides[fastest] = 1;
  int64_t next = job.domain[fastest];
  for (int axis = static_cast<int>(job.domain.size()); axis-- > 0;) {
    if (axis == fastest || !contains(axes, axis)) continue;
    strides[axis] = std::exchange(next, next * job.domain[axis]);
  }
  return strides;
}

}  // namespace

std::optional<Job> with_repacked_weight(const Job& job, int axis, Launcher& launcher) {
  if (axis < 0 || !has_windows(job) || job.domain[axis] < least_channels) return {};
  const auto is_image = [&](const Term& term) {
    return is_summed_load(job, term) && term.access.strides[axis] == 1;
  };
  Job repacked = job;
  const auto weight = std::ranges::find_if(
      repacked.terms, [&](const Term& term) { return is_scattered_weight(job, term, axis); });
  if (weight == repacked.terms.end() || std::ranges::none_of(job.terms, is_image) ||
      !launcher.has_spare_binding()) {
    return {};
  }

  Job copy{.domain = job.domain, .terms = {*weight}};
  for (size_t each = 0; each < job.domain.size(); ++each) {
    if (!contains(weight->varies, each)) copy.domain[each] = 1;
  }
  weight->access = {launcher.add_scratch(copy.domain.elements() * itemsize(weight->dtype)), 0,
                    packed_strides(job, weight->varies, axis)};
  copy.stores = {{.value = 0, .access = weight->access}};
  elementwise(copy, launcher);
  return repacked;
}

}  // namespace weft::kernels::gpu
