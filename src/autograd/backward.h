#pragma once

#include <span>
#include <vector>

#include "ops/tape.h"

namespace weft::autograd {

/// Walks the tape backwards from the `gradients` of `outputs`, of which some may be undefined, and
/// gives the gradient of each of `watched`.
std::vector<Array> run_backward(const ops::Tape& tape, std::span<const Array> outputs,
                                std::span<const Array> gradients, std::span<const Array> watched);

}  // namespace weft::autograd
