#pragma once

// What the two matmul kernels share: a group computes one block of the result, and walks the depth
// in slices that pass through shared memory.

#include "kernels/gpu/expression.h"
#include "kernels/gpu/staging.h"

namespace weft::kernels::gpu {

struct BlockShape {
  uint32_t rows = 0;
  uint32_t columns = 0;
  uint32_t depth = 0;
};

/// What is known of a matmul before tracing.
struct MatmulProblem {
  struct Operand {
    int term = 0;
    AxisSet axes = 0;         ///< Its rows or columns.
    bool along_depth = true;  ///< Its neighbours in memory are depths.
  };

  explicit MatmulProblem(const Job& source);
  int64_t groups(const BlockShape& block) const;

  const Job& job;
  MatmulAxes axes;
  int dot = 0;
  std::array<Operand, 2> operands;
};

class MatmulBlock {
 public:
  /// The operands are staged as `staged`.
  MatmulBlock(const MatmulProblem& problem, Launcher& launcher, const BlockShape& shape,
              DType staged, Value group);

  /// For each slice of the depth, `stage` writes both operands to shared memory, and then
  /// `multiply` uses them, while the next slice is fetched.
  void for_each_slice(const std::function<void(size_t side, const Staging&)>& stage,
                      const std::function<void()>& multiply) const;

  /// The widest run of columns, up to `limit`, that `store` can take.
  uint32_t store_width(uint32_t limit) const;
  /// Runs the job's stores on sums at this place in the block, if it is inside the result.
  void store(Value row, Value column, const Values& sums) const;

 private:
  Staging make_staging(size_t side) const;
  void fetch(size_t side, const Staging& staging, Value first_depth) const;

  const MatmulProblem& problem_;
  Expression expression_;
  BlockShape shape_;
  DType staged_;
  Point origin_;
  std::array<Value, 2> first_;  ///< The block's first row and column.
};

/// False, with nothing launched, if the device has no matrix tiles for these types.
bool matmul_with_tiles(const MatmulProblem& problem, Launcher& launcher);
void matmul_with_registers(const MatmulProblem& problem, Launcher& launcher);

/// The device's tiles for `dtype`, the largest if there are several; null if it has none.
const lang::TileShape* find_tiles(const lang::Features& features, DType dtype);

}  // namespace weft::kernels::gpu
