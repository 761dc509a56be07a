#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/steps.h"
#include "lang/ir.h"

namespace weft::backend::cpu {

/// A function's arguments, then its results, have the banks after these.
enum Bank : uint8_t { scratch_bank, constant_bank, first_argument_bank };

/// IR compiled to steps.
struct LaneProgram {
  /// What is the same in every lane is computed first, on `lane_multiple` lanes.
  std::vector<Step> uniform_steps;
  std::vector<Step> steps;
  std::vector<std::byte> constants;
  size_t scratch_bytes = 0;
  bool has_branches = false;
  /// The bytes of a lane of each of a function's arguments (0 if unused) and results.
  std::vector<size_t> argument_bytes;
  std::vector<size_t> result_bytes;
  std::vector<bool> uniform_arguments;

  /// Marks the first `count` lanes as the active ones. It lasts as long as the scratch bank does.
  static void activate(const Machine& machine, size_t count);

  void run(Machine& machine) const;
};

/// Compiles for up to `lanes` lanes. `find_other` supplies the steps that are not arithmetic.
LaneProgram compile_lanes(const lang::Kernel& kernel, size_t lanes, StepFinder find_other = nullptr,
                          const std::vector<bool>& uniform_arguments = {});

/// The elements of one tile of `type`; 0 if that is no tile. A register keeps one tile for each
/// subgroup, by rows, as f32 or i32.
size_t tile_elements(const lang::TileShape& shape, lang::Type type);

/// The calling thread's own memory, aligned to a cache line. Valid until its next call.
std::byte* thread_scratch(size_t bytes);

}  // namespace weft::backend::cpu
