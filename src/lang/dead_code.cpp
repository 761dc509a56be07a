#include "lang/dead_code.h"

#include <optional>
#include <utility>

namespace weft::lang {
namespace {

bool has_effect(Op op) {
  return op == Op::store || op == Op::atomic || op == Op::tile_store ||
         (op >= Op::loop_begin && op <= Op::barrier);
}

/// For each instruction, the `if_begin` of the innermost branch that it is in or that it ends.
std::vector<Id> enclosing_branches(const Kernel& kernel) {
  std::vector<Id> branches;
  std::vector<Id> open{no_id};
  for (const Instruction& instruction : kernel.code) {
    branches.push_back(open.back());
    if (instruction.op == Op::if_begin) open.push_back(static_cast<Id>(branches.size()) - 1);
    if (instruction.op == Op::if_end) open.pop_back();
  }
  return branches;
}

std::vector<bool> find_live(const Kernel& kernel) {
  std::vector<bool> live(kernel.code.size());
  for (const Id result : kernel.results) live[result] = true;
  const std::vector<Id> branches = enclosing_branches(kernel);
  // A branch lives once anything in it does, and a `set` once its variable does, which a loop may
  // only show on a later pass.
  for (bool changed = true; changed;) {
    changed = false;
    for (size_t id = kernel.code.size(); id-- > 0;) {
      const Instruction& instruction = kernel.code[id];
      if (has_effect(instruction.op) || (instruction.op == Op::set && live[instruction.args[0]])) {
        live[id] = true;
      }
      const Id branch = branches[id];
      if (instruction.op == Op::if_else || instruction.op == Op::if_end) live[id] = live[branch];
      if (!live[id]) continue;
      if (branch != no_id && !live[branch]) live[branch] = changed = true;
      for (const Id arg : instruction.args) {
        if (arg != no_id && !live[arg]) live[arg] = changed = true;
      }
    }
  }
  return live;
}

void remove_unused_params(Traced& traced) {
  const std::vector<uint32_t> values = std::exchange(traced.params, {});
  const std::vector<int> names = std::exchange(traced.param_names, {});
  std::vector<std::optional<size_t>> moved_to(values.size());
  for (Instruction& instruction : traced.kernel.code) {
    if (instruction.op != Op::param) continue;
    std::optional<size_t>& word = moved_to[instruction.literal];
    if (!word) {
      word = traced.params.size();
      traced.params.push_back(values[instruction.literal]);
      traced.param_names.push_back(names[instruction.literal]);
    }
    instruction.literal = *word;
  }
}

}  // namespace

void remove_dead_code(Traced& traced) {
  Kernel& kernel = traced.kernel;
  const std::vector<bool> live = find_live(kernel);
  std::vector<Id> renamed(kernel.code.size(), no_id);
  Id count = 0;
  for (size_t id = 0; id < live.size(); ++id) {
    if (!live[id]) continue;
    Instruction instruction = kernel.code[id];
    for (Id& arg : instruction.args) {
      if (arg != no_id) arg = renamed[arg];
    }
    kernel.code[count] = instruction;
    kernel.sources[count] = kernel.sources[id];
    renamed[id] = count++;
  }
  kernel.code.resize(count);
  kernel.sources.resize(count);
  for (Id& result : kernel.results) result = renamed[result];
  remove_unused_params(traced);
}

}  // namespace weft::lang
