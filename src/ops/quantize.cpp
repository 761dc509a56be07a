// The search for a matrix's codes. It starts from each group's range, and then takes turns: the
// nearest codes for a line, and the least-squares line through those codes.

#include "ops/quantized.h"
#include "weft/ops.h"

namespace weft::ops {
namespace {

/// From codes to values, for each group.
struct CodeLine {
  Array scale, offset;
};

Array nearest_codes(const Array& groups, const CodeLine& line, int highest) {
  const Array steps_per_unit = where(line.scale > 0, 1 / line.scale, 0);
  const Array steps = round((astype(groups, f32) - line.offset) * steps_per_unit);
  return astype(minimum(steps, highest), u8);  // the cast saturates at 0
}

/// The `shares` of a group's columns sum to 1.
CodeLine fit_line(const Array& groups, const Array& codes, const Array& shares) {
  const auto average = [&](const Array& x) { return sum(x * shares, -1, true); };
  const Array mean_code = average(astype(codes, f32));
  const Array mean_value = average(astype(groups, f32));
  const auto code_deviations = [&] { return astype(codes, f32) - mean_code; };
  const Array variance = average(square(code_deviations()));
  const Array covariance = average(code_deviations() * (astype(groups, f32) - mean_value));
  const Array scale = where(variance > 0, covariance / variance, 0);
  return {scale, mean_value - scale * mean_code};
}

Array column_shares(const Array& importance, const Shape& shape, const Device& device) {
  if (!importance.defined())
    return full(shape, 1.0 / static_cast<double>(shape.back()), f32, device);
  // No column may count for nothing, or a line could go through one point.
  const Array given = reshape(astype(importance, f32), shape);
  const Array raised = given + (max(given, -1, true) * 1e-5 + 1e-30);
  return raised / sum(raised, -1, true);
}

/// Small f16s are evenly spaced. Rounding a scale down to one, or to 0, would leave a group's
/// larger values out of its codes' reach.
Array stored_scale(const Array& scale) {
  constexpr double least_normal = 0x1p-14;
  constexpr double spacing = 0x1p-24;
  return astype(where(scale < least_normal, ceil(scale * (1 / spacing)) * spacing, scale), f16);
}

}  // namespace

QuantizedMatrix::Parts quantize(const Array& matrix, int bits, int64_t group_size,
                                const Array& importance) {
  const int64_t rows = matrix.shape(0);
  const Shape by_group{matrix.shape(1) / group_size, group_size};
  const Array groups = reshape(matrix, {rows, by_group[0], group_size});
  const Array shares = column_shares(importance, by_group, matrix.device());
  const int highest = (1 << bits) - 1;

  const Array lowest = astype(min(groups, -1, true), f32);
  CodeLine line{(astype(max(groups, -1, true), f32) - lowest) / highest, lowest};
  for (int rounds = bits == 4 ? 2 : 1; rounds > 0; --rounds) {
    const Array codes = nearest_codes(groups, line, highest);
    eval({codes, shares});
    line = fit_line(groups, codes, shares);
  }
  const CodeLine stored{stored_scale(line.scale), astype(line.offset, f16)};
  Array codes =
      nearest_codes(groups, {astype(stored.scale, f32), astype(stored.offset, f32)}, highest);
  line = {};
  eval({codes, stored.scale, stored.offset});
  return {pack_codes(reshape(codes, matrix.shape()), bits), squeeze(stored.scale, 2),
          squeeze(stored.offset, 2)};
}

}  // namespace weft::ops
