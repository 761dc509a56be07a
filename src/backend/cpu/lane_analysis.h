#pragma once

// What the compiler of lane programs must know of a kernel's values before it gives them registers.

#include <vector>

#include "lang/ir.h"

namespace weft::backend::cpu {

/// Each lane of the result depends on that lane of the arguments alone, so it may overwrite one.
constexpr bool is_lanewise(lang::Op op) {
  return op >= lang::Op::add && op <= lang::Op::unpack_half;
}

/// Which values need a register, and until when.
struct Liveness {
  std::vector<lang::Id> owner;     ///< Whose register a value lives in: a bitcast moves no data.
  std::vector<lang::Id> last_use;  ///< Of each owner. A result's is past the last instruction.

  explicit Liveness(const lang::Kernel& kernel);
};

/// Marks the values that are the same in every lane.
std::vector<bool> uniform_values(const lang::Kernel& kernel, const std::vector<bool>& arguments);

}  // namespace weft::backend::cpu
