#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cpu/access_log.h"
#include "backend/cpu/steps.h"
#include "lang/ir.h"

namespace weft::backend::cpu {

/// A buffer or a shared array, as a running kernel sees it.
struct BoundMemory {
  std::byte* data = nullptr;
  uint64_t bytes = 0;
  AccessLog* log = nullptr;  ///< Null unless races on it are looked for.
};

/// A machine whose lanes are the threads of one group.
struct Workgroup : Machine {
  const lang::Kernel* kernel = nullptr;
  std::span<const uint32_t> params;
  std::vector<BoundMemory> memories;  ///< As in the kernel.
  std::array<uint32_t, 3> index{};
  uint64_t number = 0;  ///< Its place in the whole grid.

  /// The steps of `find_group_step` run on no other kind of machine.
  static Workgroup& of(Machine& machine) { return static_cast<Workgroup&>(machine); }

  const lang::Instruction& instruction(const Step& step) const { return kernel->code[step.id]; }

  /// `agent` is a thread, or the group's width plus a subgroup.
  Access access(const Step& step, size_t agent, bool writes) const {
    const uint64_t in_grid = number * 2 * kernel->threads + agent;
    return {static_cast<uint32_t>(in_grid % (Access::several - 1)) + 1,
            static_cast<uint32_t>(step.id), writes};
  }

  /// The address of an access, once it is known to be in range and no race.
  std::byte* reach(const Step& step, const BoundMemory& memory, uint64_t offset, uint32_t bytes,
                   size_t agent, bool writes) const {
    if (offset + bytes > memory.bytes) fail_out_of_range(step, offset, agent);
    if (memory.log != nullptr) {
      if (const auto earlier = memory.log->record(offset, bytes, access(step, agent, writes))) {
        fail_race(step, offset, agent, *earlier);
      }
    }
    return memory.data + offset;
  }

  /// Whether the subgroup that starts at thread `first` is active. It must be so as a whole.
  bool subgroup_active(const Step& step, size_t first) const;

  /// Forgets the accesses to shared memory, as a barrier does.
  void order_shared_memory() const;

  [[noreturn]] void fail_at(lang::Id id, std::string_view problem) const;

 private:
  [[noreturn]] void fail_out_of_range(const Step& step, uint64_t offset, size_t agent) const;
  [[noreturn]] void fail_race(const Step& step, uint64_t offset, size_t agent,
                              Access earlier) const;
  std::string describe_access(const Step& step, uint64_t offset, size_t agent) const;
};

/// "file:line" of an instruction.
std::string source_of(const lang::Kernel& kernel, lang::Id id);

/// Indices, parameters, memory, barriers, subgroup operations and, through the next, tiles.
StepFunction find_group_step(const Signature& signature);
StepFunction find_tile_step(const Signature& signature);

}  // namespace weft::backend::cpu
