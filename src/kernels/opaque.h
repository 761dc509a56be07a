#pragma once

// A kernel that arrives already traced, such as a user's. The planner gives it whole arrays, in
// row-major order, and does not look inside.

#include <array>
#include <memory>
#include <vector>

#include "core/key.h"
#include "kernels/lower.h"

namespace weft::kernels {

class OpaqueCode {
 public:
  explicit OpaqueCode(lang::Kernel kernel);

  const lang::Kernel& kernel() const { return kernel_; }
  /// No other code in the process has it, so it stands for the code in the keys of caches.
  uint64_t serial() const { return serial_; }

 private:
  lang::Kernel kernel_;
  uint64_t serial_;
};

/// One dispatch. Its buffers are numbered: the arrays that it reads, its results, and the Fault.
struct OpaqueCall {
  struct Result {
    Shape shape;
    DType dtype = f32;
    /// It starts as a copy of an array. Otherwise the kernel must write every element.
    bool is_seeded = false;
  };

  /// The number of the Fault's buffer, which is there only if `buffers` names it.
  int fault_buffer() const { return reads + static_cast<int>(results.size()); }
  /// Adds bytes that are equal exactly when two calls are.
  void describe(Key& key) const;
  Lowering lowering() const;

  std::shared_ptr<const OpaqueCode> code;
  int reads = 0;
  std::vector<Result> results;
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::vector<BufferPage> buffers;  ///< By binding. An empty array has a page too.
  std::vector<uint32_t> params;
  std::vector<ScalarParam> scalars;  ///< Their values are no part of a plan, unlike `params`.
};

}  // namespace weft::kernels
