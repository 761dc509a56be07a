#pragma once

// The lane machine. A step applies one instruction to every lane of its registers; a lane is one
// element of a strip, or one thread of a workgroup.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "lang/ir.h"

namespace weft::backend::cpu {

/// Where the lanes of a value lie.
struct Register {
  uint32_t offset = 0;
  uint16_t bank = 0;     ///< Index into Machine::banks.
  bool uniform = false;  ///< All lanes are equal, and only `lane_multiple` of them are stored.
};

struct Machine;
struct Step;
using StepFunction = void (*)(const Step&, Machine&);

struct Step {
  StepFunction run = nullptr;
  Register out;
  std::array<Register, 3> in;
  /// The active lanes, as bools. Steps without side effects ignore it and compute every lane.
  Register mask;
  int32_t literal = 0;  ///< The instruction's, or the length of a jump.
  lang::Id id = lang::no_id;
};

/// A register seen as lanes of `T`.
template <class T>
struct LaneView {
  std::byte* data;
  size_t lane_mask;  ///< 0 for a uniform register.

  std::byte* address(size_t lane) const { return data + (lane & lane_mask) * sizeof(T); }
  T operator[](size_t lane) const {
    T value;
    std::memcpy(&value, address(lane), sizeof(T));
    return value;
  }
  void set(size_t lane, const T& value) const { std::memcpy(address(lane), &value, sizeof(T)); }
};

using Words4 = std::array<uint32_t, 4>;

inline constexpr uint64_t iterations_per_pause = 1024;

/// The state of one run of a program.
struct Machine {
  std::byte* const* banks = nullptr;
  size_t lanes = 0;  ///< A multiple of `lane_multiple`.
  const Step* next = nullptr;
  /// Called at the end of a loop, after every `iterations_per_pause` of all loops together.
  StepFunction pause = nullptr;
  uint64_t iterations = 0;

  std::byte* data(Register at) const { return banks[at.bank] + at.offset; }
  template <class T>
  LaneView<T> view(Register at) const {
    return {data(at), at.uniform ? 0 : ~size_t{0}};
  }
};

/// What decides the function of a step. Op::get stands for any copy.
struct Signature {
  lang::Op op = lang::Op::get;
  lang::Type result = lang::Type::none;
  lang::Type operand = lang::Type::none;  ///< Of the first argument.
  uint64_t literal = 0;
};

/// Gives null for a signature that is another finder's.
using StepFinder = StepFunction (*)(const Signature&);

/// Arithmetic and masks, for the best instruction set of this processor.
StepFunction find_simd_step(const Signature& signature);
/// The name of that instruction set.
const char* simd_target_name();
/// The arithmetic that has no SIMD form worth having.
StepFunction find_scalar_step(const Signature& signature);

}  // namespace weft::backend::cpu
