#pragma once

#include <array>
#include <chrono>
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
  /// Which words of a shared array have been written. Null unless the kernel is checked.
  std::vector<bool>* defined = nullptr;
};

/// A machine whose lanes are the threads of one group.
struct Workgroup : Machine {
  const lang::Kernel* kernel = nullptr;
  std::span<const uint32_t> params;
  std::vector<BoundMemory> memories;  ///< As in the kernel.
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> index{};
  /// An agent is a thread, or the group's width plus a subgroup. Logs add this to tell groups
  /// apart.
  uint32_t first_agent = 0;
  uint64_t pauses_left = UINT64_MAX;  ///< Until its loops count as endless.
  std::chrono::steady_clock::time_point started;
  std::vector<std::string> lines;  ///< What each thread has of its next printed line.

  /// The steps of `find_group_step` run on no other kind of machine.
  static Workgroup& of(Machine& machine) { return static_cast<Workgroup&>(machine); }

  /// Becomes group `number` of the grid.
  void move_to(uint64_t number);

  const lang::Instruction& instruction(const Step& step) const { return kernel->code[step.id]; }

  /// The address of an access, once it is known to be in range.
  std::byte* reach(const Step& step, BoundMemory memory, uint64_t offset, uint32_t bytes,
                   size_t agent) const {
    if (offset + bytes > memory.bytes) fail_out_of_range(step, offset, agent);
    return memory.data + offset;
  }

  /// How a load, store or atomic counts in a log.
  Use use_of(const Step& step) const;

  /// Logs an access that is in range, and throws if it is a race.
  void record(const Step& step, AccessLog& log, uint64_t offset, uint32_t bytes, size_t agent,
              Use use) const {
    const Access access{first_agent + static_cast<uint32_t>(agent), static_cast<uint32_t>(step.id),
                        use};
    const Access earlier = log.record(offset, bytes, access);
    if (earlier.agent() != Access::nobody) fail_race(step, offset, agent, earlier);
  }

  /// Notes a write of shared memory, and throws on a read of what nobody has written.
  void follow_definition(const Step& step, std::vector<bool>& defined, uint64_t offset,
                         uint32_t bytes, size_t thread) const;

  /// Whether the subgroup that starts at thread `first` is active. It must be so as a whole.
  bool subgroup_active(const Step& step, size_t first) const;

  /// Forgets the accesses to shared memory, as a barrier does.
  void order_shared_memory() const;

  /// The kernel, the line and the group.
  std::string describe_place(lang::Id id) const;
  [[noreturn]] void fail_at(lang::Id id, std::string_view problem) const;

 private:
  [[noreturn]] void fail_out_of_range(const Step& step, uint64_t offset, size_t agent) const;
  [[noreturn]] void fail_race(const Step& step, uint64_t offset, size_t agent,
                              Access earlier) const;
  std::string describe_access(const Step& step, uint64_t offset, size_t agent) const;
  std::string describe_agent(size_t agent) const;
  std::string describe_other(Access earlier) const;
};

/// "file:line" of an instruction.
std::string source_of(const lang::Kernel& kernel, lang::Id id);

/// Indices, parameters, memory, barriers, subgroup operations and, through the next, tiles.
StepFunction find_group_step(const Signature& signature);
StepFunction find_tile_step(const Signature& signature);
void print_step(const Step& step, Machine& machine);

}  // namespace weft::backend::cpu
