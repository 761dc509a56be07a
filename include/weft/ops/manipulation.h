#pragma once

// Reshaping, reordering and joining.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "weft/ops/operand.h"

namespace weft {

// Views: none of these moves data.

/// One size may be -1.
Array reshape(const Array& x, const Shape& shape);
Array permute_dims(const Array& x, const std::vector<int>& axes);
/// Moves each axis of `source` to its place in `destination`. The others keep their order.
Array moveaxis(const Array& x, const Axes& source, const Axes& destination);
Array swapaxes(const Array& x, int first, int second);
Array matrix_transpose(const Array& x);
Array broadcast_to(const Array& x, const Shape& shape);
std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays);
Shape broadcast_shapes(const std::vector<Shape>& shapes);
Array expand_dims(const Array& x, int axis);
/// `axes` are the places of the new axes in the result.
Array expand_dims(const Array& x, const Axes& axes);
/// With the default `Axes`, drops every axis of size 1.
Array squeeze(const Array& x, const Axes& axes);
Array flip(const Array& x, const Axes& axes = {});
/// `x[start:stop:step]` along one axis, by Python's rules.
Array slice(const Array& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
            int64_t step = 1);
/// The entries of `axis`, each without that axis.
std::vector<Array> unstack(const Array& x, int axis = 0);
/// `sections` pieces of one size.
std::vector<Array> split(const Array& x, int64_t sections, int axis = 0);
/// The pieces before, between and after the positions `cuts`.
std::vector<Array> split_at(const Array& x, const std::vector<int64_t>& cuts, int axis = 0);

// Copies

/// With `std::nullopt` for the axis, the arrays are flattened first.
Array concat(const std::vector<Array>& arrays, std::optional<int> axis = 0);
Array stack(const std::vector<Array>& arrays, int axis = 0);
Array tile(const Array& x, const Shape& repetitions);
/// Each entry of `axis` (by default, of the flat array) `repeats` times. An array gives each entry
/// its own count, and is read at the call.
Array repeat(const Array& x, const Operand& repeats, std::optional<int> axis = {});
/// With the default `Axes`, rolls the flat array. One shift serves every axis.
Array roll(const Array& x, int64_t shift, const Axes& axes = {});
Array roll(const Array& x, const std::vector<int64_t>& shifts, const Axes& axes);

/// The modes of `numpy.pad`.
enum class PadMode : uint8_t { constant, edge, reflect, symmetric, wrap };
/// Entries before and after each axis. One pair serves every axis.
using PadWidths = std::vector<std::pair<int64_t, int64_t>>;
/// Constants before and after each axis. One pair serves every axis.
using PadValues = std::vector<std::pair<Scalar, Scalar>>;

Array pad(const Array& x, const PadWidths& widths, PadMode mode = PadMode::constant);
Array pad(const Array& x, const PadWidths& widths, Scalar value);
Array pad(const Array& x, const PadWidths& widths, const PadValues& values);

}  // namespace weft
