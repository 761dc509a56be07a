// The steps that see more than their own lane: the dispatch, memory, the group and the subgroup.

#include <algorithm>
#include <atomic>
#include <cstring>

#include "backend/cpu/strip_function.h"
#include "backend/cpu/workgroup.h"
#include "core/format.h"

namespace weft::backend::cpu {
namespace {

using lang::Atomic;
using lang::Op;
using lang::Type;

uint32_t* lanes_of(LaneView<uint32_t> view) { return reinterpret_cast<uint32_t*>(view.data); }

void fill(const Step& step, const Machine& machine, uint32_t value) {
  const auto out = machine.view<uint32_t>(step.out);
  for (size_t lane = 0, lanes = machine.lanes; lane < lanes; ++lane) out.set(lane, value);
}

void param(const Step& step, Machine& machine) {
  fill(step, machine, Workgroup::of(machine).params[step.literal]);
}

void group_index(const Step& step, Machine& machine) {
  fill(step, machine, Workgroup::of(machine).index[step.literal]);
}

void local_index(const Step& step, Machine& machine) {
  const auto out = machine.view<uint32_t>(step.out);
  for (uint32_t lane = 0; lane < machine.lanes; ++lane) out.set(lane, lane);
}

/// Calls `visit(lane, address)` for the access of each active thread.
template <uint32_t bytes, class Visit>
void for_each_access(const Step& step, Machine& machine, Visit visit) {
  const Workgroup& group = Workgroup::of(machine);
  const BoundMemory memory = group.memories[group.instruction(step).memory];
  const auto active = group.view<uint32_t>(step.mask);
  const auto index = group.view<uint32_t>(step.in[0]);
  const size_t threads = group.kernel->threads;
  for (size_t lane = 0; lane < threads; ++lane) {
    if (active[lane] != 0)
      visit(lane, group.reach(step, memory, uint64_t{index[lane]} * bytes, bytes, lane));
  }
  if (memory.log == nullptr) return;
  const Use use = group.use_of(step);
  for (size_t lane = 0; lane < threads; ++lane) {
    if (active[lane] == 0) continue;
    const uint64_t offset = uint64_t{index[lane]} * bytes;
    group.record(step, *memory.log, offset, bytes, lane, use);
    if (memory.defined != nullptr)
      group.follow_definition(step, *memory.defined, offset, bytes, lane);
  }
}

/// Whether `holds(lane)` for all lanes. Compilers vectorise blocks of a known length.
template <class Test>
bool in_all_lanes(uint32_t lanes, Test holds) {
  std::array<uint32_t, lane_multiple> failed{};
  for (size_t block = 0; block < lanes; block += lane_multiple) {
    for (size_t i = 0; i < lane_multiple; ++i) failed[i] |= holds(block + i) ? 0 : 1;
  }
  return std::ranges::count(failed, 0) == lane_multiple;
}

/// Most kernels touch a run of neighbours, which needs no work for each thread. This gives the
/// run's start, if all threads take part and it is in range and unwatched. Otherwise null.
std::byte* run_of_neighbours(const Step& step, Machine& machine, size_t bytes) {
  const Workgroup& group = Workgroup::of(machine);
  const BoundMemory& memory = group.memories[group.instruction(step).memory];
  const uint32_t threads = group.kernel->threads;
  if (memory.log != nullptr || threads != group.lanes || step.in[0].uniform) return nullptr;
  const uint32_t* active = lanes_of(group.view<uint32_t>(step.mask));
  const uint32_t* index = lanes_of(group.view<uint32_t>(step.in[0]));
  const uint32_t first = index[0];
  const uint64_t end = uint64_t{first} + threads;
  if (step.mask.uniform || index[threads - 1] != end - 1 || end * bytes > memory.bytes) {
    return nullptr;
  }
  const auto is_next = [=](size_t lane) {
    return index[lane] - static_cast<uint32_t>(lane) == first;
  };
  const auto is_active = [=](size_t lane) { return active[lane] != 0; };
  const bool is_run = in_all_lanes(threads, is_next) && in_all_lanes(threads, is_active);
  return is_run ? memory.data + first * bytes : nullptr;
}

template <class Stored, class Lane>
struct Transfer {
  static std::byte* run(const Step& step, Machine& machine) {
    return sizeof(Stored) == sizeof(Lane) ? run_of_neighbours(step, machine, sizeof(Lane))
                                          : nullptr;
  }

  static void load(const Step& step, Machine& machine) {
    if (const std::byte* source = run(step, machine)) {
      std::memcpy(machine.data(step.out), source, machine.lanes * sizeof(Lane));
      return;
    }
    const auto out = machine.view<Lane>(step.out);
    for_each_access<sizeof(Stored)>(step, machine, [out](size_t lane, const std::byte* address) {
      Stored value;
      std::memcpy(&value, address, sizeof value);
      out.set(lane, value);
    });
  }

  static void store(const Step& step, Machine& machine) {
    if (std::byte* target = step.in[1].uniform ? nullptr : run(step, machine)) {
      std::memcpy(target, machine.data(step.in[1]), machine.lanes * sizeof(Lane));
      return;
    }
    const auto values = machine.view<Lane>(step.in[1]);
    for_each_access<sizeof(Stored)>(step, machine, [values](size_t lane, std::byte* address) {
      const auto value = static_cast<Stored>(values[lane]);
      std::memcpy(address, &value, sizeof value);
    });
  }

  static StepFunction find(Op op) { return op == Op::load ? load : store; }
};

StepFunction find_transfer(Op op, uint64_t bytes) {
  switch (bytes) {
    case 1: return Transfer<uint8_t, uint32_t>::find(op);
    case 2: return Transfer<uint16_t, uint32_t>::find(op);
    case 4: return Transfer<uint32_t, uint32_t>::find(op);
    case 8: return Transfer<uint64_t, uint64_t>::find(op);
    case 16: return Transfer<Words4, Words4>::find(op);
    default: return nullptr;
  }
}

uint32_t updated(Atomic operation, uint32_t old, uint32_t value, uint32_t expected) {
  switch (operation) {
    case Atomic::add: return old + value;
    case Atomic::bit_and: return old & value;
    case Atomic::bit_or: return old | value;
    case Atomic::bit_xor: return old ^ value;
    case Atomic::min: return std::min(old, value);
    case Atomic::max: return std::max(old, value);
    case Atomic::compare_exchange: return old == expected ? value : old;
    case Atomic::exchange: break;
  }
  return value;
}

void atomic(const Step& step, Machine& machine) {
  const auto operation = static_cast<Atomic>(step.literal);
  const auto out = machine.view<uint32_t>(step.out);
  const auto values = machine.view<uint32_t>(step.in[1]);
  const auto expected = machine.view<uint32_t>(step.in[2]);
  for_each_access<4>(step, machine, [&](size_t lane, std::byte* address) {
    const std::atomic_ref<uint32_t> word(*reinterpret_cast<uint32_t*>(address));
    uint32_t old = word.load();
    while (
        !word.compare_exchange_weak(old, updated(operation, old, values[lane], expected[lane]))) {
    }
    out.set(lane, old);
  });
}

// In lockstep the threads have met already, so a barrier is left with the checking.
void barrier(const Step& step, Machine& machine) {
  const Workgroup& group = Workgroup::of(machine);
  const auto active = group.view<uint32_t>(step.mask);
  for (size_t lane = 0; lane < group.kernel->threads; ++lane) {
    if (active[lane] != 0) continue;
    group.fail_at(
        step.id,
        weft::format("divergent barrier: thread {} does not reach it, and all must", lane));
  }
  group.order_shared_memory();
}

/// Adds as a tree, as GPUs do.
template <class T>
T tree_sum(LaneView<T> values, size_t first, size_t count) {
  if (count == 1) return values[first];
  return tree_sum(values, first, count / 2) + tree_sum(values, first + count / 2, count / 2);
}

template <class T>
void subgroup_add(const Step& step, Machine& machine) {
  const Workgroup& group = Workgroup::of(machine);
  const size_t width = group.kernel->subgroup_size;
  const auto out = group.view<T>(step.out);
  for (size_t first = 0; first < group.lanes; first += width) {
    if (!group.subgroup_active(step, first)) continue;
    const T sum = tree_sum(group.view<T>(step.in[0]), first, width);
    for (size_t lane = first; lane < first + width; ++lane) out.set(lane, sum);
  }
}

void subgroup_shuffle_xor(const Step& step, Machine& machine) {
  const Workgroup& group = Workgroup::of(machine);
  const size_t width = group.kernel->subgroup_size;
  const auto partner = static_cast<uint32_t>(step.literal);
  if (partner >= width) {
    group.fail_at(step.id,
                  weft::format("a shuffle by {} leaves the subgroup of {}", partner, width));
  }
  const auto out = group.view<uint32_t>(step.out);
  const auto in = group.view<uint32_t>(step.in[0]);
  for (size_t first = 0; first < group.lanes; first += width) {
    if (!group.subgroup_active(step, first)) continue;
    for (size_t lane = first; lane < first + width; ++lane) out.set(lane, in[lane ^ partner]);
  }
}

}  // namespace

StepFunction find_group_step(const Signature& signature) {
  switch (signature.op) {
    case Op::param: return param;
    case Op::local_index: return local_index;
    case Op::group_index: return group_index;
    case Op::load:
    case Op::store: return find_transfer(signature.op, signature.literal);
    case Op::atomic: return atomic;
    case Op::print: return print_step;
    case Op::barrier: return barrier;
    case Op::subgroup_add:
      return signature.result == Type::f32 ? subgroup_add<float> : subgroup_add<uint32_t>;
    case Op::subgroup_shuffle_xor: return subgroup_shuffle_xor;
    default: return find_tile_step(signature);
  }
}

}  // namespace weft::backend::cpu
