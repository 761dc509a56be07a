#pragma once

// The gradients of the primitives. Each is written in array functions, so it fuses with its
// neighbours and has a gradient of its own.

#include <string_view>
#include <vector>

#include "graph/node.h"
#include "ops/gradient.h"

namespace weft::autograd {

using ops::Backward;
using Gradients = std::vector<Array>;

/// What the rules call themselves, should an array function refuse them.
inline constexpr std::string_view backward_name = "grad";

/// Raises, naming `operation`, for a primitive that has none.
Gradients primitive_gradients(std::string_view operation, const graph::Primitive& primitive,
                              const Backward& pass);

/// Of one input. Undefined where it is zero.
Array scalar_gradient(std::string_view operation, kernels::ScalarOp op, const Backward& pass,
                      size_t input);

/// Of an array of `shape`, from the gradient of a view of it.
Array view_gradient(const Shape& shape, const graph::Layout& layout, const Array& gradient);

[[noreturn]] void fail_without_gradient(std::string_view operation);

}  // namespace weft::autograd
