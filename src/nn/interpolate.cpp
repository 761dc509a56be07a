// Resizing, one axis at a time: each entry of the result is a weighted sum of gathered entries.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/format.h"
#include "nn/pooled.h"
#include "nn/precision.h"
#include "nn/spatial.h"
#include "nn/taps.h"
#include "ops/nodes.h"
#include "ops/picking.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

constexpr std::string_view operation = "interpolate";

struct Mode {
  std::string_view name;
  std::optional<Filter> filter;  ///< With none, it is an adaptive average.
  int spatial_axes = 0;          ///< 0 for any number.

  bool blends() const { return filter == Filter::linear || filter == Filter::cubic; }
};

constexpr std::array<Mode, 7> modes{{{"nearest", Filter::nearest},
                                     {"nearest-exact", Filter::nearest_exact},
                                     {"linear", Filter::linear, 1},
                                     {"bilinear", Filter::linear, 2},
                                     {"trilinear", Filter::linear, 3},
                                     {"bicubic", Filter::cubic, 2},
                                     {"area", std::nullopt}}};

const Mode& find_mode(std::string_view name) {
  std::vector<std::string> names;
  for (const Mode& mode : modes) {
    if (mode.name == name) return mode;
    names.emplace_back(mode.name);
  }
  fail<ValueError>(R"({}: mode is "{}". Give one of {}.)", operation, name, join(names));
}

void check_mode(const Array& x, const Mode& mode, const InterpolateOptions& options) {
  if (x.ndim() < 3 || x.ndim() > 5) {
    fail<ValueError>(
        "{}: the input has shape {}. It must be (batch, channels, 1 to 3 spatial axes).", operation,
        x.shape());
  }
  if (mode.spatial_axes != 0 && x.ndim() != mode.spatial_axes + 2) {
    fail<ValueError>(R"({}: mode "{}" needs an input of {} axes, not shape {}.)", operation,
                     mode.name, mode.spatial_axes + 2, x.shape());
  }
  if (options.align_corners && !mode.blends()) {
    fail<ValueError>(R"({}: align_corners means nothing in mode "{}". Leave it out.)", operation,
                     mode.name);
  }
  if (options.antialias && mode.spatial_axes != 2) {
    fail<ValueError>(R"({}: antialias needs mode "bilinear" or "bicubic", not "{}".)", operation,
                     mode.name);
  }
}

double factor_of(const InterpolateOptions& options, size_t axis) {
  return options.scale_factor[options.scale_factor.size() == 1 ? 0 : axis];
}

Shape result_lengths(const Shape& lengths, const InterpolateOptions& options) {
  const size_t factors = options.scale_factor.size();
  if (options.size.has_value() == (factors > 0)) {
    fail<ValueError>("{}: give either size or scale_factor.", operation);
  }
  if (options.size && options.recompute_scale_factor) {
    fail<ValueError>("{}: recompute_scale_factor needs scale_factor, not size.", operation);
  }
  if (options.size) return per_axis(operation, "size", *options.size, lengths.size(), 1);
  if (factors != 1 && factors != lengths.size()) {
    fail<ValueError>(
        "{}: scale_factor has {} numbers, for {} spatial axes. Give one, or one for each axis.",
        operation, factors, lengths.size());
  }
  Shape result;
  for (size_t axis = 0; axis < lengths.size(); ++axis) {
    const double length = std::floor(static_cast<double>(lengths[axis]) * factor_of(options, axis));
    if (std::isnan(length) || length < 1 || length > graph::max_elements) {
      fail<ValueError>(
          "{}: scale_factor {} turns a size of {} into {}, which must be from 1 to {}.", operation,
          factor_of(options, axis), lengths[axis], length, graph::max_elements);
    }
    result.push_back(static_cast<int64_t>(length));
  }
  return result;
}

/// PyTorch drops the fraction of a factor in these cases, and so shifts nothing.
bool ignores_factor(const Resizing& axis) {
  if (axis.filter == Filter::nearest) {
    return axis.is_small_image && (axis.to == axis.from || axis.to == 2 * axis.from);
  }
  return axis.to == axis.from && (axis.filter == Filter::linear || axis.antialias);
}

/// Whether `sources` takes each of `length` entries in turn, equally often.
bool repeats_evenly(const std::vector<int32_t>& sources, int64_t length) {
  if (std::ssize(sources) % length != 0) return false;
  const int64_t times = std::ssize(sources) / length;
  int64_t entry = 0;
  return std::ranges::all_of(sources, [&](int32_t source) { return source == entry++ / times; });
}

template <class Real>
Array resample(const Array& x, size_t axis, const Resizing& resizing) {
  const Taps<Real> taps = find_taps<Real>(resizing);
  if (taps.weights.empty()) {
    if (repeats_evenly(taps.sources, resizing.from)) {
      return repeat(x, resizing.to / resizing.from, static_cast<int>(axis));
    }
    return ops::take(operation, x, asarray(taps.sources, x.device()), axis, false);
  }
  const Shape table{resizing.to, taps.count};
  const Array entries =
      ops::take(operation, x, asarray(taps.sources, table, x.device()), axis, false);
  const Shape column = ops::joined(table, Shape::filled(x.shape().size() - axis - 1, 1));
  return sum(widen(entries) * asarray(taps.weights, column, x.device()),
             static_cast<int>(axis) + 1);
}

/// As in PyTorch, an image of bytes stays one.
Array in_type_of(const Array& x, const Array& blended) {
  return x.dtype() == u8 ? astype(blended + 0.5, u8) : narrow_like(x, blended);
}

}  // namespace

Array interpolate(const Array& x, const InterpolateOptions& options) {
  const Mode& mode = find_mode(options.mode);
  check_mode(x, mode, options);
  const size_t axes = x.shape().size() - 2;
  const Shape from = pooled_lengths(operation, x, axes);
  const Shape to = result_lengths(from, options);
  if (!mode.filter) return adaptive_average(operation, x, axes, std::vector(to.begin(), to.end()));

  check_result_size(operation, x, to);
  Array y = x;
  for (size_t axis = axes; axis-- > 0;) {
    Resizing resizing{.from = from[axis],
                      .to = to[axis],
                      .filter = *mode.filter,
                      .align_corners = options.align_corners.value_or(false),
                      .antialias = options.antialias,
                      .is_small_image = axes == 2 && to[0] + to[1] <= 128};
    if (!options.size && !options.recompute_scale_factor && !ignores_factor(resizing)) {
      resizing.factor = factor_of(options, axis);
    }
    if (resizing.to == resizing.from && resizing.factor.value_or(1) == 1) continue;
    y = (x.dtype() == f64 ? resample<double> : resample<float>)(y, axis + 2, resizing);
  }
  return ops::unshared(operation, mode.blends() ? in_type_of(x, y) : y);
}

}  // namespace weft::nn
