#pragma once

// Reductions, running sums and products, and differences. Where there is a `dtype`, the elements
// are converted to it first; by default floats keep their type, and the others give i64.

#include <cstdint>
#include <optional>

#include "weft/ops/operand.h"

namespace weft {

Array sum(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array sum(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype);
Array prod(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array prod(const Array& x, const Axes& axes, bool keepdims, std::optional<DType> dtype);
Array max(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array min(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array mean(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// Divides by the number of elements less `correction`.
Array var(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
/// The square root of `var`. Call it as `weft::std`.
Array std(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Array all(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array any(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array count_nonzero(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// The first of the largest, NaN counting as largest. With no axis, an index into the flat array.
Array argmax(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array argmin(const Array& x, std::optional<int> axis = {}, bool keepdims = false);

/// `include_initial` puts the sum of nothing first. `std::nullopt` is the only axis of a vector.
Array cumulative_sum(const Array& x, std::optional<int> axis = -1, std::optional<DType> dtype = {},
                     bool include_initial = false);
Array cumulative_prod(const Array& x, std::optional<int> axis = -1, std::optional<DType> dtype = {},
                      bool include_initial = false);
/// Each element less the one before it, `n` times over, after joining `prepend` and `append` to
/// the ends of `axis`. Of bool, whether they differ.
Array diff(const Array& x, int axis = -1, int64_t n = 1, const std::optional<Operand>& prepend = {},
           const std::optional<Operand>& append = {});

}  // namespace weft
