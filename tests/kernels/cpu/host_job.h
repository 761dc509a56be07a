#pragma once

// Jobs built by hand, run by the CPU's kernels and by plain f64 loops.

#include <cstddef>
#include <functional>
#include <random>
#include <vector>

#include "kernels/job.h"

namespace weft::kernels::test {

/// Row-major strides for an array that has the domain's axes in `order`, and 0 for the others.
Shape strides_of(const Shape& domain, const Shape& order);

class HostJob {
 public:
  HostJob(Job::Kind kind, const Shape& domain, AxisSet inner = 0);

  /// Loads from a new buffer with the domain's axes in `order`, of small random integers.
  int load(DType dtype, const Shape& order);
  int load(DType dtype, const Shape& order, const std::vector<double>& values);
  /// The i32 `offset + Σ coordinate × stride`.
  int position(int64_t offset, const Shape& strides);
  int apply(ScalarOp op, int a, int b = -1);
  int reduce(ReduceOp op, int argument);
  int dot(DType dtype, int left, int right);
  /// Stores to a new buffer, which starts as zeros.
  Store& store(int value, const Shape& order);
  int add_buffer(DType dtype, const std::vector<double>& values);

  std::vector<double> contents(int buffer) const;
  std::vector<double> stored() const { return contents(job.stores.front().access.buffer); }
  Fault fault() const;

  void run();
  /// Runs the job, and compares every store with the loops' result.
  void check(double tolerance = 0);

  Job job;

 private:
  struct Buffer {
    DType dtype;
    std::vector<std::byte> bytes;
  };

  int add_term(Term term);

  std::vector<Buffer> buffers_;
  std::mt19937 random_{7};  // NOLINT(bugprone-random-generator-seed): tests repeat.
};

/// Each value must be within `tolerance`, relative or absolute. NaN matches NaN.
void check_close(const std::vector<double>& actual, const std::vector<double>& expected,
                 double tolerance = 0);

}  // namespace weft::kernels::test
