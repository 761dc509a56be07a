#include "ops/quantized.h"

#include "ops/nodes.h"
#include "weft/ops.h"

namespace weft::ops {
namespace {

constexpr std::string_view quantizing = "quantize";

Array apply_to_both(ScalarOp op, DType dtype, const Array& a, const Array& b) {
  const Shape shape = *try_broadcast(a.shape(), b.shape());
  return make(quantizing, graph::Apply{op}, shape, dtype,
              {broadcast(quantizing, a, shape), broadcast(quantizing, b, shape)});
}

/// (rows, groups, bytes) to (rows, groups, 2, bytes), or with `axis` 3 to (rows, groups, bytes, 2).
Array split_nibbles(const Array& bytes, int axis) {
  const Array half = iota(quantizing, axis == 2 ? Shape{2, 1} : Shape{2}, bytes.device());
  return apply_to_both(ScalarOp::nibble, u8, expand_dims(bytes, axis), half);
}

/// The reverse.
Array join_nibbles(const Array& codes, int axis) {
  return squeeze(slice(codes, axis, 0, 1) | (slice(codes, axis, 1, 2) << 4), axis);
}

Array decode(const Array& bytes, const Array& scales, int bits, DType dtype) {
  const Array codes = bits == 4 ? split_nibbles(bytes, 2) : expand_dims(bytes, 2);
  const Array values = apply_to_both(ScalarOp::dequantize, dtype, codes, expand_dims(scales, 2));
  return reshape(values, {bytes.shape(0), bytes.shape(1) * bytes.shape(2) * 8 / bits});
}

}  // namespace

Array pack_codes(const Array& codes, int bits) {
  return bits == 4 ? join_nibbles(reshape(codes, {codes.shape(0), -1, 2}), 2) : codes;
}

QuantizedMatrix::QuantizedMatrix(const Parts& parts, int bits) : bits_(bits) {
  const int64_t rows = parts.scales.shape(0);
  const int64_t groups = parts.scales.shape(1);
  codes_ = reshape(parts.codes, {rows, groups, -1});
  if (bits == 4) {
    codes_ = join_nibbles(reshape(split_nibbles(codes_, 3), {rows, groups, 2, -1}), 2);
  }
  scales_ = expand_dims(apply_to_both(ScalarOp::join_halves, u32, parts.scales, parts.offsets), 2);
  eval({codes_, scales_});
}

Array QuantizedMatrix::values(DType dtype) const { return decode(codes_, scales_, bits_, dtype); }

Array QuantizedMatrix::rows(const Array& indices, DType dtype) const {
  const Array flat = reshape(indices, {indices.size()});
  const auto look_up = [&](const Array& table) { return take("embedding", table, flat, 0, false); };
  const Array values = decode(look_up(codes_), look_up(scales_), bits_, dtype);
  Shape shape = indices.shape();
  shape.push_back(values.shape(1));
  return reshape(values, shape);
}

}  // namespace weft::ops
