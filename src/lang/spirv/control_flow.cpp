#include "lang/spirv/emitter.h"

namespace weft::lang::spirv {

using enum spv::Op;

/// Ends the current block with a branch to `target`, and begins `next_block`.
void Emitter::continue_at(Ref target, Ref next_block) {
  module_.execute(OpBranch, {target});
  module_.execute(OpLabel, {next_block});
}

void Emitter::begin_else() {
  Construct& branch = open_.back();
  continue_at(branch.merge, std::exchange(branch.pending, 0));
}

void Emitter::control_flow(const Instruction& instruction) {
  const auto go_on_if = [&](Ref otherwise) {
    const Ref next = module_.new_id();
    module_.execute(OpBranchConditional, {argument(instruction, 0), next, otherwise});
    module_.execute(OpLabel, {next});
  };

  switch (instruction.op) {
    case Op::if_begin:
      open_.push_back({.pending = module_.new_id(), .merge = module_.new_id()});
      module_.execute(OpSelectionMerge, {open_.back().merge, spv::SelectionControlMask::MaskNone});
      go_on_if(open_.back().pending);
      break;
    case Op::if_else: begin_else(); break;
    case Op::if_end:
      if (open_.back().pending != 0) begin_else();
      continue_at(open_.back().merge, open_.back().merge);
      open_.pop_back();
      break;

    case Op::loop_begin: {
      const Construct loop{module_.new_id(), module_.new_id(), module_.new_id()};
      const Ref body = module_.new_id();
      continue_at(loop.header, loop.header);
      module_.execute(OpLoopMerge, {loop.merge, loop.pending, spv::LoopControlMask::MaskNone});
      continue_at(body, body);
      open_.push_back(loop);
      break;
    }
    case Op::break_unless: go_on_if(open_.back().merge); break;
    case Op::loop_end:
      continue_at(open_.back().pending, open_.back().pending);
      continue_at(open_.back().header, open_.back().merge);
      open_.pop_back();
      break;

    case Op::barrier: {
      using Semantics = spv::MemorySemanticsMask;
      const Ref group = module_.uint(spv::Scope::Workgroup);
      const Ref semantics = module_.uint(Semantics::AcquireRelease | Semantics::WorkgroupMemory);
      module_.execute(OpControlBarrier, {group, group, semantics});
      break;
    }
    default: break;
  }
}

}  // namespace weft::lang::spirv
