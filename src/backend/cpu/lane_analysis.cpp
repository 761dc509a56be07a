#include "backend/cpu/lane_analysis.h"

#include <algorithm>
#include <numeric>

namespace weft::backend::cpu {
namespace {

using lang::Id;
using lang::Instruction;
using lang::no_id;
using lang::Op;

/// The next iteration needs again what this one took from before the loop.
void keep_through_loop(std::vector<Id>& last_use, Id begin, Id end) {
  for (Id id = 0; id < begin; ++id) {
    if (last_use[id] > begin) last_use[id] = end;
  }
}

}  // namespace

Liveness::Liveness(const lang::Kernel& kernel) : owner(kernel.code.size()) {
  std::iota(owner.begin(), owner.end(), 0);
  last_use = owner;
  const auto end = static_cast<Id>(kernel.code.size());
  std::vector<Id> open_loops;
  for (Id id = 0; id < end; ++id) {
    const Instruction& instruction = kernel.code[id];
    if (instruction.op == Op::bitcast) owner[id] = owner[instruction.args[0]];
    for (const Id argument : instruction.args) {
      if (argument != no_id) last_use[owner[argument]] = id;
    }
    if (instruction.op == Op::loop_begin) open_loops.push_back(id);
    if (instruction.op == Op::loop_end) {
      keep_through_loop(last_use, open_loops.back(), id);
      open_loops.pop_back();
    }
  }
  for (const Id result : kernel.results) last_use[owner[result]] = end;
}

std::vector<bool> uniform_values(const lang::Kernel& kernel, const std::vector<bool>& arguments) {
  std::vector<bool> uniform;
  const auto is_uniform = [&](Id id) { return id == no_id || uniform[id]; };
  for (const Instruction& instruction : kernel.code) {
    if (instruction.op == Op::argument) {
      uniform.push_back(instruction.literal < arguments.size() && arguments[instruction.literal]);
    } else {
      uniform.push_back(
          instruction.op == Op::constant || instruction.op == Op::param ||
          instruction.op == Op::group_index ||
          (is_lanewise(instruction.op) && std::ranges::all_of(instruction.args, is_uniform)));
    }
  }
  return uniform;
}

}  // namespace weft::backend::cpu
