#pragma once

// A backward pass does not need the loss itself, which so stays lazy and holds the weights. An
// optimizer evaluates it along with the gradients, or it could not update those weights in place.

#include <span>
#include <vector>

#include "weft/array.h"

namespace weft::autograd {

/// Remembers the results of a differentiated function, without keeping them alive.
void note_outputs(std::span<const Array> outputs);

/// This thread's latest on `device` that are still held. They are then forgotten.
std::vector<Array> take_outputs(const Device& device);

}  // namespace weft::autograd
