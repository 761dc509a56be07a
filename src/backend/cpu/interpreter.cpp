#include "backend/cpu/interpreter.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <vector>

#include "backend/cpu/requirements.h"
#include "backend/cpu/strip_function.h"
#include "backend/cpu/thread_pool.h"
#include "backend/cpu/workgroup.h"
#include "core/format.h"
#include "core/rounding.h"

namespace weft::backend::cpu {
namespace {

// For all the loops of one group. It is far past any real kernel, yet reached in about a second.
constexpr uint64_t checked_iterations = uint64_t{1} << 22;
// Enough to even out groups of unequal cost.
constexpr uint64_t tasks_per_thread = 8;
constexpr uint64_t groups_per_pause = 256;

void pause_in_loop(const Step& step, Machine& machine) {
  Workgroup& group = Workgroup::of(machine);
  check_cancelled(group.started);
  if (--group.pauses_left != 0) return;
  group.fail_at(step.id, weft::format("endless loop: it has not ended after {} iterations",
                                      checked_iterations));
}

using BufferLogs = std::map<const std::byte*, AccessLog>;

/// A log for each buffer that the kernel may race on. Bindings of the same buffer share one.
BufferLogs make_logs(const lang::Kernel& kernel, std::span<const std::span<std::byte>> buffers) {
  std::map<const std::byte*, uint32_t> narrowest;
  for (const lang::Instruction& instruction : kernel.code) {
    if (instruction.memory < 0 || kernel.memories[instruction.memory].is_shared()) continue;
    const std::byte* data = buffers[kernel.memories[instruction.memory].binding].data();
    const auto bytes =
        static_cast<uint32_t>(instruction.op == lang::Op::atomic ? 4 : instruction.literal);
    uint32_t& least = narrowest.try_emplace(data, bytes).first->second;
    least = std::min(least, bytes);
  }
  BufferLogs logs;
  for (const lang::Memory& memory : kernel.memories) {
    if (memory.is_shared() || !(memory.written || (memory.atomic && memory.read))) continue;
    const std::span<std::byte> buffer = buffers[memory.binding];
    logs.try_emplace(buffer.data(), buffer.size(), narrowest.at(buffer.data()));
  }
  return logs;
}

}  // namespace

struct InterpretedKernel::Launch {
  std::array<uint32_t, 3> groups;
  std::span<const uint32_t> params;
  std::vector<BoundMemory> memories;  ///< The shared ones are left for each thread to fill in.
  std::chrono::steady_clock::time_point started = std::chrono::steady_clock::now();
};

InterpretedKernel::InterpretedKernel(const lang::Kernel& kernel, const lang::Features& features,
                                     bool checked)
    : kernel_(kernel),
      max_groups_(features.max_groups),
      checked_(checked || kernel.checked),
      lanes_(round_up(kernel.threads, std::max<size_t>(lane_multiple, kernel.subgroup_size))) {
  require_features(kernel, features);
  program_ = compile_lanes(kernel, lanes_, find_group_step);
}

void InterpretedKernel::run(std::array<uint32_t, 3> groups,
                            std::span<const std::span<std::byte>> buffers,
                            std::span<const uint32_t> params) const {
  require_dispatch(kernel_, groups, max_groups_, buffers.size(), params.size());
  BufferLogs logs = checked_ ? make_logs(kernel_, buffers) : BufferLogs();
  Launch launch{groups, params};
  for (const lang::Memory& memory : kernel_.memories) {
    BoundMemory& bound = launch.memories.emplace_back();
    if (memory.is_shared()) continue;
    bound = {buffers[memory.binding].data(), buffers[memory.binding].size()};
    if (const auto found = logs.find(bound.data); found != logs.end()) bound.log = &found->second;
  }

  const uint64_t total = uint64_t{groups[0]} * groups[1] * groups[2];
  // One group after another, so that the output and the first error are the same on each run.
  if (kernel_.checked || !kernel_.phrases.empty()) return run_groups(launch, 0, total);
  const uint64_t tasks = std::min<uint64_t>(total, thread_count() * tasks_per_thread);
  parallel_for_unbounded(tasks, [&](size_t task, size_t /*worker*/) {
    run_groups(launch, total * task / tasks, total * (task + 1) / tasks);
  });
}

void InterpretedKernel::run_groups(const Launch& launch, uint64_t first, uint64_t last) const {
  const size_t shared_size = shared_bytes(kernel_);
  std::byte* const scratch = thread_scratch(program_.scratch_bytes + shared_size);
  std::byte* const shared = scratch + program_.scratch_bytes;
  const std::array banks{scratch, const_cast<std::byte*>(program_.constants.data())};

  Workgroup group{{banks.data(), lanes_}, &kernel_, launch.params, launch.memories, launch.groups};
  group.pause = pause_in_loop;
  group.started = launch.started;
  std::deque<AccessLog> shared_logs;
  std::deque<std::vector<bool>> defined_words;
  std::byte* unused = shared;
  for (size_t i = 0; i < kernel_.memories.size(); ++i) {
    if (!kernel_.memories[i].is_shared()) continue;
    const uint32_t bytes = kernel_.memories[i].shared_bytes;
    group.memories[i] = {unused, bytes, checked_ ? &shared_logs.emplace_back(bytes, 4) : nullptr};
    if (kernel_.checked) group.memories[i].defined = &defined_words.emplace_back(bytes / 4);
    unused += bytes;
  }
  LaneProgram::activate(group, kernel_.threads);

  for (uint64_t number = first; number < last; ++number) {
    if (number % groups_per_pause == 0) check_cancelled(launch.started);
    group.move_to(number);
    if (checked_) {
      std::memset(shared, poison, shared_size);
      for (std::vector<bool>& words : defined_words) words.assign(words.size(), false);
      group.order_shared_memory();
      group.pauses_left = checked_iterations / iterations_per_pause;
    }
    program_.run(group);
  }
}

}  // namespace weft::backend::cpu
