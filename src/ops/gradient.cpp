#include "ops/gradient.h"

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/tape.h"

namespace weft::ops {

bool needs_gradient(std::span<const Array> inputs) {
  return std::ranges::any_of(Tape::active(), [&](const Tape* tape) {
    return std::ranges::any_of(inputs, [&](const Array& x) { return tape->carries_gradient(x); });
  });
}

void require_no_gradient(std::string_view operation, const Array& x) {
  if (!needs_gradient({x})) return;
  fail<ValueError>(
      "{}: it has no gradient, and the array is being differentiated. Use Weft's functions on the "
      "array, or pass it through stop_gradient.",
      operation);
}

std::vector<Array> with_gradients(std::string_view operation, std::vector<Array> inputs,
                                  std::vector<Array> results, GradientRule rule,
                                  std::vector<Array> saved) {
  Tape::note_elsewhere(inputs, results);
  if (!needs_gradient(inputs)) return results;
  saved.insert(saved.begin(), results.begin(), results.end());
  std::ranges::transform(results, results.begin(), untaped);
  Tape::record({std::string(operation), graph::Data{}, std::move(rule), std::move(inputs), results,
                std::move(saved)});
  return results;
}

Array with_gradient(std::string_view operation, std::initializer_list<Array> inputs, Array result,
                    GradientRule rule, std::initializer_list<Array> saved) {
  if (!Tape::is_recording_anywhere()) return result;
  return with_gradients(operation, inputs, {std::move(result)}, std::move(rule), saved)[0];
}

void end_stage() { Tape::BackwardPass::next_stage(); }

Array stored(std::string_view operation, const Array& x) {
  return make(operation, graph::Concat{}, x.shape(), x.dtype(), {x});
}

Array norm_root(const Array& total, double degree) {
  const auto rule = [degree](const Backward& pass) {
    const Array& x = pass.inputs[0];
    return std::vector{
        where(x == 0, 0, pass.gradient() * pass.output() / (degree * where(x == 0, 1, x)))};
  };
  return with_gradient("norm", {total}, degree == 2 ? sqrt(total) : pow(total, 1 / degree), rule);
}

Array unbroadcast(const Array& gradient, const Shape& shape) {
  const size_t added = gradient.shape().size() - shape.size();
  std::vector<int> axes;
  for (size_t axis = 0; axis < gradient.shape().size(); ++axis) {
    if (axis < added || shape[axis - added] == 1) axes.push_back(static_cast<int>(axis));
  }
  return reshaped("grad", axes.empty() ? gradient : sum(gradient, axes), shape);
}

}  // namespace weft::ops
