// Validation layers cannot see accesses through device addresses, so plans have a checker of their
// own. It trusts only the kernels' code, not what the planner believes about them.

#include "core/format.h"
#include "plan/plan.h"

namespace weft::plan {
namespace {

class Checker {
 public:
  explicit Checker(const Plan& plan) : plan_(plan), slots_(plan.slots.size()) {
    for (size_t i = 0; i < slots_.size(); ++i) slots_[i].value = plan.slots[i].data_node;
  }

  void run() {
    for (current_ = 0; current_ < static_cast<int>(plan_.dispatches.size()); ++current_) {
      const Plan::Dispatch& dispatch = plan_.dispatches[current_];
      const lang::Kernel& kernel = plan_.kernels[current_]->code;
      // A host kernel has no code to go by, and runs to its end before the next one starts.
      if (kernel.code.empty()) return;
      if (dispatch.barrier) last_barrier_ = current_;
      for (const lang::Memory& memory : kernel.memories) {
        if (memory.is_shared()) continue;
        const Plan::Binding& binding = dispatch.bindings[memory.binding];
        if (binding.slot == plan_.fault_slot) continue;
        if (memory.read) read(binding);
        if (memory.written || memory.atomic) write(binding);
      }
    }
    for (const Plan::Result& result : plan_.results) {
      expect({result.slot, plan_.identities[result.node]});
    }
  }

 private:
  struct SlotState {
    int value = -1;
    int last_read = -1;
    int last_write = -1;
  };

  void read(const Plan::Binding& binding) {
    SlotState& slot = slots_[binding.slot];
    require_barrier_since(slot.last_write, binding);
    expect(binding);
    slot.last_read = current_;
  }

  void write(const Plan::Binding& binding) {
    SlotState& slot = slots_[binding.slot];
    require_barrier_since(std::max(slot.last_read, slot.last_write), binding);
    slot.value = binding.value;
    slot.last_write = current_;
  }

  void require_barrier_since(int earlier, const Plan::Binding& binding) const {
    if (earlier < last_barrier_) return;
    fail<Error>(
        "plan check: dispatches {} and {} conflict on slot {} with no barrier between them.",
        earlier, current_, binding.slot);
  }

  void expect(const Plan::Binding& binding) const {
    if (slots_[binding.slot].value == binding.value) return;
    fail<Error>("plan check: at dispatch {}, slot {} should hold value {} but holds {}.", current_,
                binding.slot, binding.value, slots_[binding.slot].value);
  }

  const Plan& plan_;
  std::vector<SlotState> slots_;
  int current_ = 0;
  int last_barrier_ = 0;
};

}  // namespace

void check_plan(const Plan& plan) { Checker(plan).run(); }

}  // namespace weft::plan
