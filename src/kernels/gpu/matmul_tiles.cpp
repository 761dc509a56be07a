// Matmul on the device's matrix instructions. Each subgroup keeps a rectangle of tiles of sums.

#include <algorithm>
#include <numeric>

#include "kernels/gpu/matmul_block.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// A block, counted in subgroups and in tiles for each of them.
struct Tiling {
  uint32_t subgroups_down;
  uint32_t subgroups_across;
  uint32_t tiles_down;
  uint32_t tiles_across;
  uint32_t tiles_deep;
};

/// With tiles of 16, blocks from 128×128 down to 16×32. Sides of 96 fit counts of compute units
/// that powers of two leave half idle, and small blocks are deep, to wait less often for memory.
constexpr std::array<Tiling, 16> tilings{{{2, 2, 4, 4, 4},
                                          {2, 2, 4, 4, 2},
                                          {2, 4, 4, 2, 4},
                                          {2, 2, 4, 3, 4},
                                          {2, 2, 3, 4, 4},
                                          {2, 2, 3, 3, 4},
                                          {2, 2, 4, 2, 4},
                                          {2, 2, 4, 2, 2},
                                          {2, 2, 2, 4, 4},
                                          {2, 2, 2, 2, 4},
                                          {2, 2, 2, 2, 8},
                                          {2, 2, 1, 2, 8},
                                          {2, 2, 1, 1, 4},
                                          {2, 2, 1, 1, 16},
                                          {1, 4, 1, 1, 8},
                                          {1, 2, 1, 1, 16}}};

/// Runs of the result that a thread has in flight.
constexpr uint32_t runs_per_round = 4;

class TiledMatmul {
 public:
  TiledMatmul(const MatmulProblem& problem, const TileShape& tile, const Tiling& tiling,
              uint32_t subgroup_size)
      : problem_(problem),
        tile_(tile),
        tiling_(tiling),
        subgroup_size_(subgroup_size),
        shape_{tiling.subgroups_down * tiling.tiles_down * tile.m,
               tiling.subgroups_across * tiling.tiles_across * tile.n, tiling.tiles_deep * tile.k} {
  }

  uint32_t threads() const { return subgroups() * subgroup_size_; }

  bool fits(const Features& features) const {
    return threads() <= features.max_threads && shared_bytes() <= features.max_shared_bytes &&
           starts_are_aligned(0) && starts_are_aligned(1);
  }

  MatmulBlock::Kernel kernel(uint32_t unroll) const {
    return {true, shape_, threads(), tile_.input,
            [*this, unroll](const MatmulBlock& block) { trace(block, unroll); }};
  }

 private:
  void trace(const MatmulBlock& block, uint32_t unroll) const {
    use_tiles(tile_);
    const Span shared = Span::shared(tile_.input, shared_bytes() / itemsize(tile_.input));
    const Variables sums(Values(size_t{tiling_.tiles_down} * tiling_.tiles_across, tile_zero()));
    block.for_each_slice(
        [&](size_t side, const Staging& staging) {
          staging.write(shared, start(side), stride(side));
        },
        [&] { sums.set(multiply(shared, sums.get())); });
    store(block, shared.as(tile_.input == i8 ? i32 : f32), sums, unroll);
  }

  uint32_t subgroups() const { return tiling_.subgroups_down * tiling_.subgroups_across; }
  bool along_depth(size_t side) const { return problem_.operands.at(side).along_depth; }
  uint32_t own_size(size_t side) const { return side == 0 ? shape_.rows : shape_.columns; }
  uint32_t own_tile(size_t side) const { return side == 0 ? tile_.m : tile_.n; }

  /// Tiles must start on 16 bytes.
  bool starts_are_aligned(size_t side) const {
    return (along_depth(side) ? tile_.k : own_tile(side)) % elements_per_access(tile_.input) == 0;
  }

  /// Lines are padded by 16 bytes, which spreads a tile's rows over the banks of shared memory.
  uint32_t stride(size_t side) const {
    return (along_depth(side) ? shape_.depth : own_size(side)) + elements_per_access(tile_.input);
  }
  uint32_t elements(size_t side) const {
    return stride(side) * (along_depth(side) ? own_size(side) : shape_.depth);
  }
  uint32_t start(size_t side) const { return side == 0 ? 0 : elements(0); }

  // The sums leave through the same memory, one row of tiles of each subgroup at a time.
  uint32_t band_width() const { return tiling_.tiles_across * tile_.n; }
  uint32_t band_stride() const { return band_width() + 4; }
  uint32_t band_elements() const { return tile_.m * band_stride(); }

  uint32_t shared_bytes() const {
    return std::max((elements(0) + elements(1)) * itemsize(tile_.input),
                    subgroups() * band_elements() * 4);
  }

  /// Where this subgroup's rectangle starts in the block.
  Value corner(size_t side) const {
    const Value subgroup = local_index() / subgroup_size_;
    return side == 0 ? subgroup / tiling_.subgroups_across * (tiling_.tiles_down * tile_.m)
                     : subgroup % tiling_.subgroups_across * band_width();
  }

  Value load_operand(const Span& shared, size_t side, uint32_t number, uint32_t depth) const {
    const uint32_t own_step = along_depth(side) ? stride(side) : 1;
    const uint32_t depth_step = along_depth(side) ? 1 : stride(side);
    const uint32_t offset = number * own_tile(side) * own_step + depth * tile_.k * depth_step;
    return shared.load_tile(side == 0 ? Type::tile_a : Type::tile_b,
                            corner(side) * own_step + start(side) + offset, stride(side),
                            along_depth(side) == (side == 1));
  }

  Values multiply(const Span& shared, Values sums) const {
    for (uint32_t depth = 0; depth < tiling_.tiles_deep; ++depth) {
      Values right;
      for (uint32_t j = 0; j < tiling_.tiles_across; ++j) {
        right.push_back(load_operand(shared, 1, j, depth));
      }
      for (uint32_t i = 0; i < tiling_.tiles_down; ++i) {
        const Value left = load_operand(shared, 0, i, depth);
        for (uint32_t j = 0; j < tiling_.tiles_across; ++j) {
          Value& sum = sums[i * tiling_.tiles_across + j];
          sum = tile_mul_add(left, right[j], sum);
        }
      }
    }
    return sums;
  }

  /// Tiles hide where their elements are, so the stores read them back from shared memory. The
  /// loops are left to run time, to keep one copy of the stores' code.
  void store(const MatmulBlock& block, const Span& shared, const Variables& sums,
             uint32_t unroll) const {
    const Value band = local_index() / subgroup_size_ * band_elements();
    const uint32_t width = block.store_width(std::min(8U, tile_.n));
    const uint32_t runs_per_row = band_width() / width;
    const Values tiles = sums.get();
    loop(0, tiling_.tiles_down, 1, [&](Value tile_row) {
      for (uint32_t i = 0; i < tiling_.tiles_down; ++i) {
        when(tile_row == i, [&] {
          for (uint32_t j = 0; j < tiling_.tiles_across; ++j) {
            shared.store_tile(band + j * tile_.n, band_stride(),
                              tiles[i * tiling_.tiles_across + j]);
          }
        });
      }
      barrier();
      const uint32_t total = tile_.m * runs_per_row;
      const uint32_t count = std::gcd(std::max(total / subgroup_size_, 1U), unroll);
      loop(local_index() % subgroup_size_, total, count * subgroup_size_, [&](Value first) {
        std::vector<MatmulBlock::Run> runs;
        for (uint32_t i = 0; i < count; ++i) {
          const Value row = (first + i * subgroup_size_) / runs_per_row;
          const Value column = (first + i * subgroup_size_) % runs_per_row * width;
          runs.push_back({corner(0) + tile_row * tile_.m + row, corner(1) + column,
                          shared.load(band + row * band_stride() + column, width)});
        }
        block.store(runs);
      });
      barrier();
    });
  }

  const MatmulProblem& problem_;
  TileShape tile_;
  Tiling tiling_;
  uint32_t subgroup_size_;
  BlockShape shape_;
};

}  // namespace

std::vector<MatmulBlock::Kernel> kernels_with_tiles(const MatmulProblem& problem,
                                                    const Launcher& launcher) {
  const Features& features = launcher.features();
  const TileShape* tile = find_tiles(features, problem.job.terms[problem.operands[0].term].dtype);
  if (tile == nullptr) return {};
  std::vector<MatmulBlock::Kernel> kernels;
  for (const Tiling& tiling : tilings) {
    const TiledMatmul matmul(problem, *tile, tiling, features.subgroup_size);
    const uint32_t products = tiling.tiles_down * tiling.tiles_across * tiling.tiles_deep;
    const bool is_short = tiling.tiles_deep == 4 && products <= 16;
    if (matmul.fits(features) && (is_short || launcher.unroll(products) == products)) {
      kernels.push_back(matmul.kernel(launcher.unroll(runs_per_round)));
    }
  }
  return kernels;
}

}  // namespace weft::kernels::gpu
