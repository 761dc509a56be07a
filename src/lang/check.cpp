#include "lang/check.h"

#include "lang/recorder.h"

namespace weft::lang {
namespace {

void check_limit(const Kernel& kernel, std::string_view what, uint64_t asked, uint64_t limit) {
  if (asked <= limit) return;
  fail<TypeError>("kernel {}: it needs {} {}, and the device allows {}. Use fewer.", kernel.name,
                  asked, what, limit);
}

void check_types(const Kernel& kernel, const Features& features) {
  for (size_t id = 0; id < kernel.code.size(); ++id) {
    if (kernel.code[id].type == Type::f64 && !features.float64) {
      reject(kernel.name, kernel.sources[id], "the device has no f64. Use a 32-bit type.");
    }
  }
}

/// Finds the values that may differ between the threads of a group, and the blocks that only some
/// of them may run.
class Divergence {
 public:
  explicit Divergence(const Kernel& kernel) : kernel_(kernel), differs_(kernel.code.size()) {
    // What a loop's body learns applies to its earlier instructions too.
    do {
      changed_ = false;
      for (size_t id = 0; id < kernel.code.size(); ++id) visit(static_cast<Id>(id));
    } while (changed_);
  }

 private:
  void mark(Id id) {
    if (!differs_[id]) differs_[id] = changed_ = true;
  }

  bool is_source(const Instruction& instruction) const {
    if (instruction.op == Op::load) {
      const Memory& memory = kernel_.memories[instruction.memory];
      return memory.written || memory.atomic;
    }
    return instruction.op == Op::local_index || instruction.op == Op::atomic ||
           instruction.op >= Op::subgroup_add;
  }

  [[noreturn]] void reject_collective(Id id) const {
    reject(kernel_.name, kernel_.sources[id],
           "the threads of a group may run this sum or shuffle a different number of times. Give "
           "them all the same loop, work out its bounds outside any branch, and put a branch "
           "inside it.");
  }

  void visit(Id id) {
    const Instruction& instruction = kernel_.code[id];
    const bool in_divergent_block = !blocks_.empty() && differs_[blocks_.back()];
    bool differs = is_source(instruction);
    for (const Id arg : instruction.args) differs |= arg != no_id && differs_[arg];
    switch (instruction.op) {
      case Op::if_begin:
      case Op::loop_begin:
        if (differs || in_divergent_block) mark(id);
        blocks_.push_back(id);
        break;
      case Op::if_end:
      case Op::loop_end: blocks_.pop_back(); break;
      case Op::break_unless:
        if (differs) mark(blocks_.back());
        break;
      case Op::set:
        if (differs || in_divergent_block) mark(instruction.args[0]);
        break;
      case Op::barrier:
        if (!in_divergent_block) break;
        if (instruction.literal != 0) reject_collective(id);
        reject(kernel_.name, kernel_.sources[id],
               "only some threads may reach this barrier. Move it out of the branch or loop.");
      case Op::subgroup_add:
      case Op::subgroup_shuffle_xor:
        if (in_divergent_block && kernel_.uniform_subgroups) reject_collective(id);
        mark(id);
        break;
      default:
        if (differs) mark(id);
    }
  }

  const Kernel& kernel_;
  std::vector<bool> differs_;
  std::vector<Id> blocks_;
  bool changed_ = false;
};

}  // namespace

void check(const Kernel& kernel, const Features& features) {
  uint64_t shared_bytes = 0;
  for (const Memory& memory : kernel.memories) shared_bytes += memory.shared_bytes;
  check_limit(kernel, "bytes of shared memory", shared_bytes, features.max_shared_bytes);
  check_limit(kernel, "threads a group", kernel.threads, features.max_threads);
  check_limit(kernel, "buffers", kernel.buffer_count, features.max_buffers);
  if (kernel.threads == 0 || (kernel.subgroup_size && kernel.threads % kernel.subgroup_size)) {
    fail<TypeError>("kernel {}: {} threads do not fill subgroups of {}. Use a multiple of that.",
                    kernel.name, kernel.threads, kernel.subgroup_size);
  }
  check_types(kernel, features);
  const Divergence barriers_are_uniform(kernel);
}

}  // namespace weft::lang
