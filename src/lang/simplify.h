#pragma once

#include <optional>

#include "lang/trace.h"

namespace weft::lang {

/// An equal and cheaper value for an instruction that is about to be recorded, if there is one.
/// Float arithmetic is left alone: no identity of it holds for NaN and -0 alike.
std::optional<Value> simplify(const Instruction& instruction, Source source);

}  // namespace weft::lang
