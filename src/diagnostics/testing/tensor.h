#pragma once

// The host tensor that expected values are computed in: f64 loops that share no code with Weft.
// Its functions take the names of Weft's, so one generic lambda can state a formula for both.

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft::testing::reference {

/// A true value, and how far from it a device may be. Each step adds its own tolerance to what its
/// inputs' errors can do, so a formula of any length carries its bound along.
struct Number {
  double value = 0;
  double error = 0;
};
using Numbers = std::vector<Number>;

struct Tensor {
  Shape shape;
  DType dtype = f32;
  Numbers elements;  ///< Row-major.

  int ndim() const { return static_cast<int>(shape.size()); }
  /// Negative axes count from the end.
  int axis(int axis) const { return axis < 0 ? axis + ndim() : axis; }
  int64_t length(int along) const { return shape[axis(along)]; }
};

/// The nearest value of a float type, ties to even. Integers truncate, then wrap.
double round_to(double value, DType dtype);

/// These values, rounded to `dtype`, with no error allowed.
Tensor tensor(const Shape& shape, DType dtype, const std::vector<double>& values);
/// Each element is `value_at` its row-major position.
Tensor tabulate(const Shape& shape, DType dtype, const std::function<double(int64_t)>& value_at);
/// `x` with the errors that it allows replaced by `error`.
Tensor within(Tensor x, double error);

// Views

Tensor reshape(Tensor x, const Shape& shape);
Tensor permute_dims(const Tensor& x, const std::vector<int>& axes);
Tensor swapaxes(const Tensor& x, int first, int second);
Tensor matrix_transpose(const Tensor& x);
Shape broadcast_shapes(const Shape& a, const Shape& b);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor expand_dims(Tensor x, int axis);
Tensor squeeze(Tensor x, int axis);
Tensor flip(const Tensor& x, int axis);
Tensor slice(const Tensor& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
             int64_t step = 1);

// Joining and indexing

/// Replaces each run of `x` along `axis` by the `length` numbers that `change` makes of it. The
/// runs are counted in row-major order.
Tensor map_lanes(const Tensor& x, int axis, int64_t length,
                 const std::function<Numbers(Numbers lane, int64_t count)>& change);

Tensor concat(const std::vector<Tensor>& pieces, int axis);
Tensor take(const Tensor& x, const Tensor& indices, int axis);
Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis);
Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int axis);
/// For values whose sums are exact.
Tensor add_along_axis(const Tensor& x, const Tensor& indices, const Tensor& values, int axis);
Tensor update_slice(const Tensor& x, const Tensor& update, int axis, int64_t start);

// Sorting, of numbers without errors

Tensor argsort(const Tensor& x, int axis, bool descending = false);
Tensor sort(const Tensor& x, int axis, bool descending = false);

}  // namespace weft::testing::reference
