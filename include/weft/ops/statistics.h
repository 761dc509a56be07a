#pragma once

// Reductions and running sums.

#include <optional>

#include "weft/ops/operand.h"

namespace weft {

Array sum(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array prod(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array max(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array min(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array mean(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array var(const Array& x, const Axes& axes = {}, bool keepdims = false, double correction = 0);
Array all(const Array& x, const Axes& axes = {}, bool keepdims = false);
Array any(const Array& x, const Axes& axes = {}, bool keepdims = false);
/// The first of the largest, NaN counting as largest. With no axis, an index into the flat array.
Array argmax(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array argmin(const Array& x, std::optional<int> axis = {}, bool keepdims = false);
Array cumulative_sum(const Array& x, int axis = -1);

}  // namespace weft
