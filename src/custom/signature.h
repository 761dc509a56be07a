#pragma once

// A call's arguments, checked and laid out in buffers. The code depends on the Signature alone; the
// rest reaches it at run time.

#include <string>
#include <vector>

#include "custom/grid.h"
#include "ops/opaque.h"
#include "weft/kernel.h"

namespace weft::kernel {

inline constexpr int64_t widest_vector = 16;

/// How one parameter reaches the kernel.
struct Slot {
  std::string name;
  Role role = Role::in;
  DType dtype = f32;
  size_t rank = 0;
  int buffer = -1;           ///< As OpaqueCall numbers them; -1 for host numbers and constants.
  bool is_packed = false;    ///< It shares its buffer, from an offset on.
  int scalar = -1;           ///< Its place among the call's host numbers.
  int64_t row_multiple = 1;  ///< The widest vector that divides its last axis.
  std::optional<Argument> constant = {};

  bool is_result() const { return role == Role::out || role == Role::in_out; }
};

struct Signature {
  /// Bytes that are equal exactly when two signatures of one kernel are, but for `row_multiple`.
  std::string identity() const;
  /// The rest, which only a kernel with vectors depends on.
  std::string row_identity() const;

  lang::Features features;
  uint64_t page_bytes = 0;
  Sizes group{};
  /// The groups pass the device's limit along an axis, and so are numbered in one sequence.
  bool is_folded = false;
  bool debug = false;
  std::vector<Slot> slots;
  std::vector<uint32_t> pages;  ///< For each buffer; the Fault's is the last.
};

/// The run-time words of a slot. The first are the sizes of its axes.
struct Word {
  static constexpr int size = Shape::capacity;
  static constexpr int offset = size + 1;
  static constexpr int scalar = size + 2;  ///< Two of them.
  static constexpr int count = size + 4;
  /// The grid's words follow those of the slots: its groups, and then those that are dispatched.
  static constexpr int dispatched = 3;

  static int name(size_t slot, int word) { return static_cast<int>(slot) * count + word; }
};

struct BoundCall {
  /// The value of a word that is not a scalar's.
  uint32_t word(int name) const;
  /// The kernel's Outs and InOuts, from the buffers that it wrote.
  std::vector<Array> unpack(const std::vector<Array>& written) const;

  Signature signature;
  Device device;
  Grid grid;
  Sizes dispatched{};
  std::vector<Shape> shapes;     ///< By slot.
  std::vector<int64_t> offsets;  ///< By slot, in elements.
  ops::OpaqueInputs inputs;
  std::vector<kernels::OpaqueCall::Result> results;
};

/// Raises unless the arguments are of the number, kinds and types that the parameters take.
void check_arguments(std::string_view operation, const std::vector<Parameter>& parameters,
                     const Arguments& arguments);
/// For arguments that have been checked.
BoundCall bind(std::string_view operation, const std::vector<Parameter>& parameters,
               const Arguments& arguments, const Launch& launch);

}  // namespace weft::kernel
