#include "backend/cpu/workgroup.h"

#include "core/format.h"

namespace weft::backend::cpu {

std::string source_of(const lang::Kernel& kernel, lang::Id id) {
  if (static_cast<size_t>(id) >= kernel.sources.size()) return "an unknown line";
  return format("{}:{}", kernel.sources[id].file_name(), kernel.sources[id].line());
}

void Workgroup::move_to(uint64_t number, std::array<uint32_t, 3> grid) {
  index = {static_cast<uint32_t>(number % grid[0]),
           static_cast<uint32_t>(number / grid[0] % grid[1]),
           static_cast<uint32_t>(number / grid[0] / grid[1])};
  first_agent = static_cast<uint32_t>(number * 2 * kernel->threads % INT32_MAX) + 1;
}

bool Workgroup::subgroup_active(const Step& step, size_t first) const {
  const auto active = view<uint32_t>(step.mask);
  const size_t width = kernel->subgroup_size;
  size_t count = 0;
  for (size_t lane = first; lane < first + width; ++lane) count += active[lane] & 1;
  if (count != 0 && count != width) {
    fail_at(step.id,
            format("divergent {}: {} of the {} threads of subgroup {} reach it, and all must",
                   to_string(instruction(step).op), count, width, first / width));
  }
  return count != 0;
}

void Workgroup::order_shared_memory() const {
  for (size_t i = 0; i < memories.size(); ++i) {
    if (memories[i].log != nullptr && kernel->memories[i].is_shared()) memories[i].log->clear();
  }
}

void Workgroup::fail_at(lang::Id id, std::string_view problem) const {
  fail<DeviceError>("kernel '{}' at {}, in group ({}, {}, {}): {}.", kernel->name,
                    source_of(*kernel, id), index[0], index[1], index[2], problem);
}

std::string Workgroup::describe_access(const Step& step, uint64_t offset, size_t agent) const {
  const lang::Memory& memory = kernel->memories[instruction(step).memory];
  const bool is_thread = agent < kernel->threads;
  return format("the {} by {} {} at byte {} of {}", to_string(instruction(step).op),
                is_thread ? "thread" : "subgroup", is_thread ? agent : agent - kernel->threads,
                offset, memory.is_shared() ? "shared memory" : format("buffer {}", memory.binding));
}

void Workgroup::fail_out_of_range(const Step& step, uint64_t offset, size_t agent) const {
  fail_at(step.id,
          format("{} is out of range: it has {} bytes", describe_access(step, offset, agent),
                 memories[instruction(step).memory].bytes));
}

void Workgroup::fail_race(const Step& step, uint64_t offset, size_t agent, Access earlier) const {
  const auto other = static_cast<lang::Id>(earlier.instruction());
  const bool shared = kernel->memories[instruction(step).memory].is_shared();
  fail_at(
      step.id,
      format("{} races with another thread's {} at {}. {}", describe_access(step, offset, agent),
             to_string(kernel->code[other].op), source_of(*kernel, other),
             shared ? "Put a barrier between them" : "Use atomics, or two dispatches"));
}

}  // namespace weft::backend::cpu
