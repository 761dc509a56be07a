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
  /// Groups that share the depth of one block. A second dispatch then adds up their sums.
  int64_t splits = 1;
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
  /// The depth that each split of `block` sums.
  int64_t split_depth(const BlockShape& block) const;

  const Job& job;
  MatmulAxes axes;
  int dot = 0;
  std::array<Operand, 2> operands;
};

class MatmulBlock {
 public:
  /// Neighbouring sums of one row of the block.
  struct Run {
    Value row;
    Value column;
    Values sums;
  };

  /// A way to compute the blocks.
  struct Kernel {
    bool has_tiles = false;
    BlockShape shape;
    uint32_t threads = 0;
    DType staged = f32;  ///< What the operands are in shared memory.
    std::function<void(const MatmulBlock&)> trace;
  };

  static void launch(const Kernel& kernel, const MatmulProblem& problem, Launcher& launcher);

  /// For each slice of the depth, `stage` writes both operands to shared memory, and then
  /// `multiply` uses them, while the next slice is fetched.
  void for_each_slice(const std::function<void(size_t side, const Staging&)>& stage,
                      const std::function<void()>& multiply) const;

  /// The widest run of columns, up to `limit`, that `store` can take.
  uint32_t store_width(uint32_t limit) const;
  /// Runs the job's stores on those of the runs that are inside the result.
  void store(std::span<const Run> runs) const;

 private:
  MatmulBlock(const MatmulProblem& problem, Launcher& launcher, const BlockShape& shape,
              DType staged, int partials, Value group);

  Staging make_staging(size_t side) const;
  void fetch(size_t side, const Staging& staging, Value first_depth) const;

  const MatmulProblem& problem_;
  Expression expression_;
  BlockShape shape_;
  DType staged_;
  int partials_;  ///< The buffer of the splits' sums: (split, batch, row, column).
  Point origin_;
  Value matrix_;                 ///< Counts the batches of all splits.
  std::array<Value, 2> first_;   ///< The block's first row and column.
  std::array<Value, 2> depths_;  ///< Where this split begins and ends.
};

/// Those that fit the device. There are none with tiles if it has no matrix tiles for these types.
std::vector<MatmulBlock::Kernel> kernels_with_tiles(const MatmulProblem& problem,
                                                    const Launcher& launcher);
std::vector<MatmulBlock::Kernel> kernels_with_registers(const MatmulProblem& problem,
                                                        const Launcher& launcher);

/// The device's tiles for `dtype`, the largest if there are several; null if it has none.
const lang::TileShape* find_tiles(const lang::Features& features, DType dtype);

}  // namespace weft::kernels::gpu
