#include "nn/taps.h"

#include <algorithm>
#include <cmath>

namespace weft::nn {
namespace {

/// The source entries for each entry of the result.
template <class Real>
Real step_of(const Resizing& axis) {
  if (axis.align_corners) {
    return axis.to > 1 ? static_cast<Real>(axis.from - 1) / static_cast<Real>(axis.to - 1) : 0;
  }
  if (axis.factor) return static_cast<Real>(1 / *axis.factor);
  return static_cast<Real>(axis.from) / static_cast<Real>(axis.to);
}

/// The source coordinate of the centre of `entry`, where source entry i has its centre at i.
template <class Real>
Real source_of(const Resizing& axis, int64_t entry) {
  const Real step = step_of<Real>(axis);
  const auto place = static_cast<Real>(entry);
  return axis.align_corners ? step * place : std::fma(step, place + Real{0.5}, Real{-0.5});
}

int32_t clamped(const Resizing& axis, int64_t source) {
  return static_cast<int32_t>(std::clamp<int64_t>(source, 0, axis.from - 1));
}

/// How far from its centre a filter is not 0.
int64_t radius_of(Filter filter) { return filter == Filter::cubic ? 2 : 1; }

/// A triangle, or Keys' cubic, whose slope at 1 is Pillow's with antialiasing and else OpenCV's.
template <class Real>
Real weight_at(const Resizing& axis, Real offset) {
  const Real d = std::abs(offset);
  if (d >= static_cast<Real>(radius_of(axis.filter))) return 0;
  if (axis.filter == Filter::linear) return 1 - d;
  const Real slope = axis.antialias ? Real{-0.5} : Real{-0.75};
  if (d <= 1) return ((slope + 2) * d - (slope + 3)) * d * d + 1;
  return slope * (d - 1) * (d - 2) * (d - 2);
}

template <class Real>
float nearest_source(const Resizing& axis, int64_t entry) {
  const bool is_exact = axis.filter == Filter::nearest_exact;
  if (axis.is_small_image) {
    return (static_cast<float>(entry) + (is_exact ? 0.5F : 0)) * step_of<float>(axis);
  }
  return static_cast<float>(is_exact ? source_of<Real>(axis, entry) + Real{0.5}
                                     : static_cast<Real>(entry) * step_of<Real>(axis));
}

template <class Real>
Taps<Real> nearest_taps(const Resizing& axis) {
  Taps<Real> taps;
  for (int64_t entry = 0; entry < axis.to; ++entry) {
    taps.sources.push_back(clamped(axis, static_cast<int64_t>(nearest_source<Real>(axis, entry))));
  }
  return taps;
}

/// The filter at its own width. Entries past an edge repeat the edge.
template <class Real>
Taps<Real> plain_taps(const Resizing& axis) {
  const int64_t radius = radius_of(axis.filter);
  Taps<Real> taps{.count = 2 * radius, .sources = {}, .weights = {}};
  for (int64_t entry = 0; entry < axis.to; ++entry) {
    Real centre = source_of<Real>(axis, entry);
    if (axis.filter == Filter::linear) centre = std::max<Real>(centre, 0);
    const Real whole = std::floor(centre);
    for (int64_t tap = 1 - radius; tap <= radius; ++tap) {
      taps.sources.push_back(clamped(axis, static_cast<int64_t>(whole) + tap));
      taps.weights.push_back(weight_at(axis, centre - whole - static_cast<Real>(tap)));
    }
  }
  return taps;
}

/// The filter stretched by the step, cut at the edges, and scaled to a sum of 1.
template <class Real>
Taps<Real> antialiased_taps(const Resizing& axis) {
  const Real step = step_of<Real>(axis);
  const Real stretch = std::max<Real>(step, 1);
  const Real reach = static_cast<Real>(radius_of(axis.filter)) * stretch;
  const int64_t count = std::min(2 * static_cast<int64_t>(std::ceil(reach)) + 1, axis.from);
  Taps<Real> taps{.count = count, .sources = {}, .weights = {}};
  for (int64_t entry = 0; entry < axis.to; ++entry) {
    const Real centre = step * (static_cast<Real>(entry) + Real{0.5});
    const int64_t first = std::max<int64_t>(static_cast<int64_t>(centre - reach + Real{0.5}), 0);
    const int64_t stop = std::min(static_cast<int64_t>(centre + reach + Real{0.5}), axis.from);
    Real total = 0;
    for (int64_t source = first; source < first + count; ++source) {
      const Real offset = (static_cast<Real>(source) - centre + Real{0.5}) / stretch;
      // A spare tap repeats the last one, so it brings in no NaN from further away.
      taps.sources.push_back(clamped(axis, std::min(source, stop - 1)));
      total += taps.weights.emplace_back(source < stop ? weight_at(axis, offset) : 0);
    }
    if (total == 0) continue;
    std::for_each(taps.weights.end() - count, taps.weights.end(),
                  [&](Real& weight) { weight /= total; });
  }
  return taps;
}

}  // namespace

template <class Real>
Taps<Real> find_taps(const Resizing& axis) {
  if (axis.filter == Filter::nearest || axis.filter == Filter::nearest_exact) {
    return nearest_taps<Real>(axis);
  }
  return axis.antialias ? antialiased_taps<Real>(axis) : plain_taps<Real>(axis);
}

template Taps<float> find_taps(const Resizing&);
template Taps<double> find_taps(const Resizing&);

}  // namespace weft::nn
