// Matmul in plain arithmetic, for any type on any device. Each thread keeps squares of 4×4 sums,
// spaced so that neighbouring threads read neighbouring words of shared memory.

#include "kernels/gpu/matmul_block.h"
#include "kernels/gpu/reduction.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr uint32_t square = 4;

struct RegisterTiling {
  uint32_t threads_per_side;
  uint32_t squares_per_side;  ///< For each thread.
  uint32_t depth;

  uint32_t sums_per_side() const { return squares_per_side * square; }
  uint32_t side() const { return threads_per_side * sums_per_side(); }
  uint32_t threads() const { return threads_per_side * threads_per_side; }
  BlockShape shape() const { return {side(), side(), depth}; }
  /// Padded, so that a transposing write spreads over the banks.
  uint32_t stride() const { return side() + square; }
  uint32_t elements_per_operand() const { return depth * stride(); }
  uint32_t shared_elements() const { return 2 * elements_per_operand(); }
};

class RegisterMatmul {
 public:
  RegisterMatmul(const MatmulProblem& problem, const RegisterTiling& tiling, DType dtype)
      : problem_(problem), tiling_(tiling), dtype_(dtype) {}

  void trace(const MatmulBlock& block) const {
    const Span shared = Span::shared(dtype_, tiling_.shared_elements());
    const size_t count = size_t{tiling_.sums_per_side()} * tiling_.sums_per_side();
    const Variables sums(Values(count, constant(compute_type(dtype_), 0)));
    block.for_each_slice(
        [&](size_t side, const Staging& staging) {
          if (problem_.operands.at(side).along_depth) {
            staging.write_transposed(shared, start(side), tiling_.stride());
          } else {
            staging.write(shared, start(side), tiling_.stride());
          }
        },
        [&] { sums.set(multiply(shared, sums.get())); });
    store(block, sums.get());
  }

 private:
  uint32_t start(size_t side) const { return side == 0 ? 0 : tiling_.elements_per_operand(); }

  /// The row (side 0) or column in the block of this thread's sum number `index` along that side.
  Value position(size_t side, Value index) const {
    const Value thread = side == 0 ? local_index() / tiling_.threads_per_side
                                   : local_index() % tiling_.threads_per_side;
    return thread * square +
           (index / square * (tiling_.threads_per_side * square) + index % square);
  }

  Values load_operand(const Span& shared, size_t side, uint32_t depth) const {
    Values values;
    for (uint32_t i = 0; i < tiling_.sums_per_side(); i += square) {
      const Value index = position(side, word_constant(i)) + start(side) + depth * tiling_.stride();
      for (const Value value : shared.load(index, square)) values.push_back(value);
    }
    return values;
  }

  Values multiply(const Span& shared, Values sums) const {
    for (uint32_t depth = 0; depth < tiling_.depth; ++depth) {
      const Values left = load_operand(shared, 0, depth);
      const Values right = load_operand(shared, 1, depth);
      for (size_t i = 0; i < sums.size(); ++i) {
        sums[i] = multiply_add(left[i / right.size()], right[i % right.size()], sums[i]);
      }
    }
    return sums;
  }

  /// The loops are left to run time, to keep one copy of the stores' code.
  void store(const MatmulBlock& block, const Values& sums) const {
    const uint32_t side = tiling_.sums_per_side();
    const uint32_t width = block.store_width(square);
    const auto pick_runs = [](Value index, const Values& all, uint32_t length) {
      Values run;
      for (uint32_t i = 0; i < length; ++i) {
        Values choices;
        for (size_t at = i; at < all.size(); at += length) choices.push_back(all[at]);
        run.push_back(pick(index, choices));
      }
      return run;
    };
    loop(0, side, 1, [&](Value row) {
      const Values row_sums = pick_runs(row, sums, side);
      loop(0, side / width, 1, [&](Value run) {
        const MatmulBlock::Run sums{position(0, row), position(1, run * width),
                                    pick_runs(run, row_sums, width)};
        block.store({&sums, 1});
      });
    });
  }

  const MatmulProblem& problem_;
  RegisterTiling tiling_;
  DType dtype_;
};

}  // namespace

std::vector<MatmulBlock::Kernel> kernels_with_registers(const MatmulProblem& problem,
                                                        const Launcher& launcher) {
  const DType dtype = wide_dtype(problem.job.terms[problem.dot].dtype);
  const Features& features = launcher.features();
  // Blocks of 128×128, 64×64 and 32×32.
  constexpr std::array<RegisterTiling, 4> choices{
      {{16, 2, 8}, {8, 2, 16}, {16, 1, 16}, {8, 1, 16}}};
  std::vector<MatmulBlock::Kernel> kernels;
  for (const RegisterTiling& tiling : choices) {
    const bool fits = tiling.threads() <= features.max_threads &&
                      tiling.shared_elements() * itemsize(dtype) <= features.max_shared_bytes &&
                      tiling.squares_per_side <= launcher.unroll(8 / itemsize(dtype));
    if (!fits) continue;
    const RegisterMatmul matmul(problem, tiling, dtype);
    kernels.push_back({false, tiling.shape(), tiling.threads(), dtype,
                       [matmul](const MatmulBlock& block) { matmul.trace(block); }});
  }
  return kernels;
}

}  // namespace weft::kernels::gpu
