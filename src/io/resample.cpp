#include "io/resample.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace weft::io {
namespace {

/// What an i32 has left after 8 bits of pixel, and two for weights that overshoot.
constexpr int fraction_bits = 22;
constexpr int32_t one = 1 << fraction_bits;

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double radius(Filter filter) {
  if (filter == Filter::lanczos) return 3;
  if (filter == Filter::bicubic) return 2;
  return filter == Filter::box ? 0.5 : 1;
}

double weight_at(Filter filter, double offset) {
  if (filter == Filter::box) return offset > -0.5 && offset <= 0.5 ? 1 : 0;
  const double x = std::abs(offset);
  if (x >= radius(filter)) return 0;
  if (filter == Filter::lanczos) return sinc(x) * sinc(x / 3);
  if (filter == Filter::hamming) return sinc(x) * (0.54 + 0.46 * std::cos(std::numbers::pi * x));
  if (filter == Filter::bilinear) return 1 - x;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : -0.5 * (((x - 5) * x + 8) * x - 4);
}

/// The run of source pixels that make one pixel of the result.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

Taps taps_around(double centre, double scale, int64_t length, Filter filter) {
  if (filter == Filter::nearest) return {static_cast<int64_t>(centre), {one}};
  const double stretch = std::max(scale, 1.0);  // a wider filter is what antialiases
  const double reach = radius(filter) * stretch;
  const auto first = std::max<int64_t>(std::llround(centre - reach), 0);
  const auto end = std::min<int64_t>(std::llround(centre + reach), length);
  std::vector<double> weights;
  for (int64_t i = first; i < end; ++i) {
    weights.push_back(weight_at(filter, (static_cast<double>(i) - centre + 0.5) * (1 / stretch)));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Taps taps{.first = first};
  for (const double weight : weights) {
    taps.weights.push_back(static_cast<int32_t>(std::lround(weight / total * one)));
  }
  return taps;
}

/// The taps of the middle `crop` pixels, once `length` pixels have become `resized`.
std::vector<Taps> plan_axis(int64_t length, int64_t resized, int64_t crop, Filter filter) {
  const double scale = static_cast<double>(length) / static_cast<double>(resized);
  const int64_t start = (resized - crop) >> 1;  // rounds down, also when it is negative
  std::vector<Taps> axis;
  for (int64_t i = start; i < start + crop; ++i) {
    if (i < 0 || i >= resized) {
      axis.push_back({.first = i < 0 ? 0 : length});
    } else {
      axis.push_back(taps_around((static_cast<double>(i) + 0.5) * scale, scale, length, filter));
    }
  }
  return axis;
}

/// Resamples the middle axis of bytes laid out as (any, length, inner).
std::vector<uint8_t> resample(std::span<const uint8_t> source, int64_t length, int64_t inner,
                              const std::vector<Taps>& axis) {
  std::vector<uint8_t> result;
  result.reserve(source.size() / static_cast<size_t>(length) * axis.size());
  for (int64_t line = 0; line < std::ssize(source); line += length * inner) {
    for (const Taps& taps : axis) {
      for (int64_t i = 0; i < inner; ++i) {
        int32_t sum = one / 2;
        int64_t at = line + taps.first * inner + i;
        for (const int32_t weight : taps.weights) {
          sum += weight * source[static_cast<size_t>(at)];
          at += inner;
        }
        result.push_back(static_cast<uint8_t>(std::clamp(sum >> fraction_bits, 0, UINT8_MAX)));
      }
    }
  }
  return result;
}

}  // namespace

Image resize_and_crop(const Image& image, ImageSize resized, ImageSize crop, Filter filter) {
  const std::vector<Taps> columns = plan_axis(image.width(), resized.width, crop.width, filter);
  std::vector<Taps> rows = plan_axis(image.height(), resized.height, crop.height, filter);

  const int64_t top = rows.front().first;
  const int64_t height = rows.back().first + std::ssize(rows.back().weights) - top;
  for (Taps& taps : rows) taps.first -= top;
  const int64_t row_size = 3 * image.width();
  const auto needed = image.pixels().subspan(static_cast<size_t>(top * row_size),
                                             static_cast<size_t>(height * row_size));

  // Each pass rounds to bytes, so their order shows. Pillow shrinks a very tall image's rows first.
  const bool rows_first = image.height() > 100 * image.width() && resized.height < image.height();
  return {rows_first
              ? resample(resample(needed, height, row_size, rows), image.width(), 3, columns)
              : resample(resample(needed, image.width(), 3, columns), height, 3 * crop.width, rows),
          crop.height, crop.width};
}

}  // namespace weft::io
