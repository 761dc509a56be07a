#include "backend/cpu/workgroup.h"

#include "core/format.h"

namespace weft::backend::cpu {
namespace {

std::array<uint32_t, 3> place_in_grid(uint64_t number, std::array<uint32_t, 3> grid) {
  return {static_cast<uint32_t>(number % grid[0]),
          static_cast<uint32_t>(number / grid[0] % grid[1]),
          static_cast<uint32_t>(number / grid[0] / grid[1])};
}

/// Narrower elements are stored with atomics on their word, which stand for plain stores.
bool has_true_atomics(const lang::Memory& memory) { return memory.element_bytes >= 4; }

}  // namespace

std::string source_of(const lang::Kernel& kernel, lang::Id id) {
  if (static_cast<size_t>(id) >= kernel.sources.size()) return "an unknown line";
  return weft::format("{}:{}", kernel.sources[id].file_name(), kernel.sources[id].line());
}

void Workgroup::move_to(uint64_t number) {
  index = place_in_grid(number, grid);
  first_agent = static_cast<uint32_t>(number * 2 * kernel->threads % INT32_MAX) + 1;
}

Use Workgroup::use_of(const Step& step) const {
  const lang::Instruction& access = instruction(step);
  if (access.op == lang::Op::store || access.op == lang::Op::tile_store) return Use::write;
  const bool counts_apart = kernel->checked && has_true_atomics(kernel->memories[access.memory]);
  return access.op == lang::Op::atomic && counts_apart ? Use::atomic : Use::read;
}

void Workgroup::follow_definition(const Step& step, std::vector<bool>& defined, uint64_t offset,
                                  uint32_t bytes, size_t thread) const {
  const lang::Instruction& access = instruction(step);
  const bool replaces = access.op == lang::Op::store ||
                        (access.op == lang::Op::atomic &&
                         (static_cast<lang::Atomic>(access.literal) == lang::Atomic::exchange ||
                          !has_true_atomics(kernel->memories[access.memory])));
  for (uint64_t word = offset / 4; word < (offset + bytes) / 4; ++word) {
    if (!replaces && !defined[word]) {
      fail_at(step.id,
              weft::format("{} reads what no thread has written. Fill it, then put a barrier",
                           describe_access(step, 4 * word, thread)));
    }
    defined[word] = true;
  }
}

bool Workgroup::subgroup_active(const Step& step, size_t first) const {
  const auto active = view<uint32_t>(step.mask);
  const size_t width = kernel->subgroup_size;
  size_t count = 0;
  for (size_t lane = first; lane < first + width; ++lane) count += active[lane] & 1;
  if (count != 0 && count != width) {
    fail_at(step.id,
            weft::format("divergent {}: {} of the {} threads of subgroup {} reach it, and all must",
                         to_string(instruction(step).op), count, width, first / width));
  }
  return count != 0;
}

void Workgroup::order_shared_memory() const {
  for (size_t i = 0; i < memories.size(); ++i) {
    if (memories[i].log != nullptr && kernel->memories[i].is_shared()) memories[i].log->clear();
  }
}

std::string Workgroup::describe_place(lang::Id id) const {
  return weft::format("kernel '{}' at {}, in group ({}, {}, {})", kernel->name,
                      source_of(*kernel, id), index[0], index[1], index[2]);
}

void Workgroup::fail_at(lang::Id id, std::string_view problem) const {
  fail<DeviceError>("{}: {}.", describe_place(id), problem);
}

std::string Workgroup::describe_agent(size_t agent) const {
  return agent < kernel->threads ? weft::format("thread {}", agent)
                                 : weft::format("subgroup {}", agent - kernel->threads);
}

std::string Workgroup::describe_other(Access earlier) const {
  const uint64_t agents = 2 * uint64_t{kernel->threads};
  if (earlier.agent() == Access::several) return "several threads";
  if (agents * grid[0] * grid[1] * grid[2] > INT32_MAX) return "another thread";
  const std::string agent = describe_agent((earlier.agent() - 1) % agents);
  const auto [x, y, z] = place_in_grid((earlier.agent() - 1) / agents, grid);
  return std::array{x, y, z} == index ? agent
                                      : weft::format("{} of group ({}, {}, {})", agent, x, y, z);
}

std::string Workgroup::describe_access(const Step& step, uint64_t offset, size_t agent) const {
  const lang::Memory& memory = kernel->memories[instruction(step).memory];
  const std::string who =
      weft::format("the {} by {}", to_string(instruction(step).op), describe_agent(agent));
  if (memory.element_bytes != 0) {
    return weft::format("{} at element {} of {}", who, offset / memory.element_bytes, memory.name);
  }
  return weft::format(
      "{} at byte {} of {}", who, offset,
      memory.is_shared() ? "shared memory" : weft::format("buffer {}", memory.binding));
}

void Workgroup::fail_out_of_range(const Step& step, uint64_t offset, size_t agent) const {
  fail_at(step.id,
          weft::format("{} is out of range: it has {} bytes", describe_access(step, offset, agent),
                       memories[instruction(step).memory].bytes));
}

void Workgroup::fail_race(const Step& step, uint64_t offset, size_t agent, Access earlier) const {
  const auto other = static_cast<lang::Id>(earlier.instruction());
  const bool shared = kernel->memories[instruction(step).memory].is_shared();
  fail_at(step.id,
          weft::format("{} races with the {} at {}, by {}. {}",
                       describe_access(step, offset, agent), to_string(kernel->code[other].op),
                       source_of(*kernel, other), describe_other(earlier),
                       shared ? "Put a barrier between them" : "Use atomics, or two dispatches"));
}

}  // namespace weft::backend::cpu
