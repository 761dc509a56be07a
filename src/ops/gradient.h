#pragma once

// How a composite gives itself a gradient, where that of its parts would be slow, lose precision or
// differ from PyTorch's at a corner.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "weft/array.h"

namespace weft::ops {

/// What a rule works from. It should capture no array: a checkpoint replaces these.
struct Backward {
  std::span<const Array> inputs;
  std::span<const Array> outputs;
  std::span<const Array> saved;
  /// Of the outputs. One that nothing used is undefined, but never all are.
  std::span<const Array> gradients;
  std::vector<bool> wanted;  ///< By input.

  const Array& output() const { return outputs[0]; }
  const Array& gradient() const { return gradients[0]; }
};

/// The gradient of each wanted input, with its shape and of any float type. Undefined is zero.
using GradientRule = std::function<std::vector<Array>(const Backward&)>;

/// Whether a gradient will be asked of anything that is computed from `inputs`. Some of those may
/// be undefined, here and below.
bool needs_gradient(std::span<const Array> inputs);
inline bool needs_gradient(std::initializer_list<Array> inputs) {
  return needs_gradient({inputs.begin(), inputs.size()});
}

/// Raises if a gradient will be asked of `x`, whose values `operation` takes out of Weft's sight.
void require_no_gradient(std::string_view operation, const Array& x);

/// `results`, which were computed from `inputs` in the usual way, with `rule` for their gradient.
std::vector<Array> with_gradients(std::string_view operation, std::vector<Array> inputs,
                                  std::vector<Array> results, GradientRule rule,
                                  std::vector<Array> saved = {});
Array with_gradient(std::string_view operation, std::initializer_list<Array> inputs, Array result,
                    GradientRule rule, std::initializer_list<Array> saved = {});

/// In a rule: what it has made so far runs before what it makes next, and so can be freed first.
void end_stage();

/// `x`, which is computed into memory of its own and not fused into its users.
Array stored(std::string_view operation, const Array& x);

/// The `degree`-th root of a norm's sum. It has no slope at 0, where a plain root's is infinite.
Array norm_root(const Array& total, double degree);

/// `gradient` summed over the axes along which an array of `shape` was broadcast.
Array unbroadcast(const Array& gradient, const Shape& shape);

}  // namespace weft::ops
