#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lang/ir.h"

namespace weft::backend::cpu {

/// Short enough that a function's live values stay in the L1 cache.
inline constexpr size_t strip_length = 512;

/// Counts that are a multiple of this run where the data lies; others go through a copy.
inline constexpr size_t lane_multiple = 16;

/// A lane holds one scalar. A bool is 4 bytes, 0 or ~0 and nothing else.
constexpr size_t lane_bytes(lang::Type type) {
  return type == lang::Type::i64 || type == lang::Type::f64 ? 8 : 4;
}

struct LaneProgram;

/// A function from lang::trace_function, ready to be applied to arrays of lanes with SIMD. It is
/// immutable and cheap to copy, and threads may share it. Its division and square root are IEEE's,
/// and a NaN wins its min and max.
class StripFunction {
 public:
  /// An argument that is marked as uniform has equal lanes, of which at most `lane_multiple` are
  /// read. What depends on no other argument is computed on that many too.
  explicit StripFunction(const lang::Kernel& function, const std::vector<bool>& uniform = {});

  /// Maps `count` lanes, at most strip_length, of each argument to as many of each result. It reads
  /// and writes nothing past them, and needs no more alignment than a lane's. A result may be the
  /// very array of an argument with lanes of its size. Unused arguments may be null.
  void run(size_t count, std::span<const void* const> arguments,
           std::span<void* const> results) const;

 private:
  std::shared_ptr<const LaneProgram> program_;
};

}  // namespace weft::backend::cpu
