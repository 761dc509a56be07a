// Validation layers cannot see accesses through device addresses, so plans have a checker of their
// own. It trusts only the kernels' code, not what the planner believes about them.

#include <algorithm>
#include <map>

#include "core/format.h"
#include "plan/plan.h"

namespace weft::plan {
namespace {

class Checker {
 public:
  explicit Checker(const Plan& plan) : plan_(plan) {}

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

  SlotState& state(const Plan::Binding& binding) {
    const SlotState at_first{.value = plan_.slots[binding.slot].data_node};
    return pages_.try_emplace({binding.slot, binding.page}, at_first).first->second;
  }

  void read(const Plan::Binding& binding) {
    SlotState& slot = state(binding);
    require_barrier_since(slot.last_write, binding);
    if (!binding.is_blank) expect(binding);
    slot.last_read = current_;
  }

  void write(const Plan::Binding& binding) {
    SlotState& slot = state(binding);
    require_barrier_since(std::max(slot.last_read, slot.last_write), binding);
    slot.value = binding.value;
    slot.last_write = current_;
  }

  void require_barrier_since(int earlier, const Plan::Binding& binding) const {
    if (earlier < last_barrier_ || earlier == current_) return;
    fail<Error>(
        "plan check: dispatches {} and {} conflict on slot {} with no barrier between them.",
        earlier, current_, binding.slot);
  }

  void expect(const Plan::Binding& binding) {
    if (state(binding).value == binding.value) return;
    fail<Error>("plan check: at dispatch {}, slot {} should hold value {} but holds {}.", current_,
                binding.slot, binding.value, state(binding).value);
  }

  const Plan& plan_;
  std::map<std::pair<int, uint32_t>, SlotState> pages_;  ///< By slot and page.
  int current_ = 0;
  int last_barrier_ = 0;
};

}  // namespace

void check_plan(const Plan& plan) { Checker(plan).run(); }

}  // namespace weft::plan
