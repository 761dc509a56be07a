#include "core/format.h"
#include "ops/autocast.h"
#include "ops/nodes.h"

namespace weft {
namespace {

DType product_type(std::string_view operation, DType input, std::optional<DType> asked) {
  const DType wide = input == f16 || input == bf16 ? f32 : input == i8 ? i32 : input;
  if (asked && *asked != input && *asked != wide) {
    fail<TypeError>(
        "{}: {} inputs cannot give {}. out_dtype only widens f16 and bf16 to f32, and i8 to i32; "
        "for others, use astype.",
        operation, input, *asked);
  }
  return asked.value_or(input);
}

void check_shapes(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty()) {
    fail<ValueError>("matmul: both arrays need an axis: {} @ {}. To scale, use multiply.", a, b);
  }
  if (a.back() != b[b.size() > 1 ? b.size() - 2 : 0]) {
    const bool first_fits = a.size() > 1 && b.size() > 1 && a[a.size() - 2] == b[b.size() - 2];
    const std::string_view hint = a.back() == b.back() ? "Did you mean to transpose the second?"
                                  : first_fits
                                      ? "Did you mean to transpose the first?"
                                      : "The first needs as many columns as the second has rows.";
    fail<ValueError>("matmul: inner sizes differ: {} @ {}. {}", a, b, hint);
  }
  if (!ops::try_broadcast(ops::leading(a, 2), ops::leading(b, 2))) {
    fail<ValueError>(
        "matmul: batch axes do not broadcast: {} @ {}. Their sizes must be equal or 1.", a, b);
  }
}

}  // namespace

Array ops::matmul_transposed(std::string_view operation, const Array& a, const Array& b,
                             std::optional<DType> out_dtype) {
  const DType input = result_type(a.dtype(), b.dtype());
  const DType output = product_type(operation, input, out_dtype);
  if (input == boolean) {
    // A count in floats cannot wrap round to 0.
    const Array counts =
        matmul_transposed(operation, convert(operation, a, f32), convert(operation, b, f32));
    return convert(operation, counts, boolean);
  }
  const Shape batch = broadcast_shapes(operation, leading(a.shape(), 2), leading(b.shape(), 2));
  const int64_t m = a.shape(-2);
  const int64_t n = b.shape(-2);
  const int64_t k = a.shape(-1);
  const Shape shape = joined(batch, {m, n});
  if (a.size() == 0 || b.size() == 0) return constant(operation, 0, shape, output, a.device());
  if (b.size() == n * k && batch.elements() > 1) {
    // One tall product: a weight repeated for each batch could pass the limit on elements.
    const Array rows = reshaped(operation, a, {batch.elements() * m, k});
    return reshaped(operation,
                    matmul_transposed(operation, rows, reshaped(operation, b, {n, k}), output),
                    shape);
  }
  // The kernel needs an axis for the sum, beside those of the result.
  const Shape front = shape.size() < Shape::capacity ? batch : Shape{batch.elements()};
  const auto operand = [&](const Array& x, int64_t rows) {
    const Array full = broadcast(operation, convert(operation, x, input), joined(batch, {rows, k}));
    return reshaped(operation, full, joined(front, {rows, k}));
  };
  const Array product = make(operation, graph::Matmul{}, joined(front, {m, n}), output,
                             {operand(a, m), operand(b, n)});
  return reshaped(operation, product, shape);
}

Array matmul(const Array& a, const Array& b, std::optional<DType> out_dtype) {
  check_shapes(a.shape(), b.shape());
  const Array rows = a.ndim() == 1 ? expand_dims(a, 0) : a;
  const Array columns = b.ndim() == 1 ? expand_dims(b, 0) : matrix_transpose(b);
  const Array product =
      ops::matmul_transposed("matmul", ops::autocast(rows), ops::autocast(columns), out_dtype);
  Shape shape = product.shape();
  if (a.ndim() == 1) shape.erase(shape.size() - 2);
  if (b.ndim() == 1) shape.pop_back();
  return ops::reshaped("matmul", product, shape);
}

}  // namespace weft
