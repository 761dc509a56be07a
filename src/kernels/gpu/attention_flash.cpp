// Flash attention with the softmax in registers. The subgroups of a group each own some rows, and
// share each chunk of keys and values through shared memory.

#include <algorithm>

#include "core/format.h"
#include "kernels/gpu/attention_quads.h"
#include "kernels/gpu/staging.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

/// Of a thread's 255, those that tiles and chunks may fill.
constexpr uint32_t flash_registers = 208;
/// So few heads run side by side that their keys stay in the cache.
constexpr uint32_t heads_together = 16;

/// Each line is padded by 16 bytes, which spreads lines over the banks of shared memory.
uint32_t chunk_stride(const Problem& problem, Problem::Axis axis) {
  return problem.length(axis) + elements_per_access(problem.dtype());
}

struct FlashShape {
  uint32_t subgroups = 0;
  uint32_t row_tiles = 0;  ///< Of one subgroup.
  uint32_t key_tiles = 4;  ///< In a chunk.

  uint32_t threads() const { return subgroups * quads::lanes; }
  uint32_t rows() const { return subgroups * row_tiles * quads::side; }
  uint32_t keys() const { return key_tiles * quads::side; }

  /// For sums, scores, queries and the next chunk. The last two hold two elements in each.
  uint32_t registers(const Problem& problem) const {
    const uint32_t size = problem.length(Problem::size);
    const uint32_t value_size = problem.length(Problem::value_size);
    return (rows() * (value_size + keys() + size / 2) + keys() * (size + value_size) / 2) /
           threads();
  }

  bool fits(const Problem& problem, const Features& features) const {
    const uint32_t line =
        chunk_stride(problem, Problem::size) + chunk_stride(problem, Problem::value_size);
    return threads() <= features.max_threads && 2 * keys() * line <= features.max_shared_bytes;
  }
};

/// A chunk of the keys or of the values in shared memory, and the next on its way there.
class SharedChunk {
 public:
  SharedChunk(const Problem& problem, const AttentionBlock& block, Problem::Axis axis,
              uint32_t keys)
      : block_(block),
        are_keys_(axis == Problem::size),
        keys_(keys),
        width_(problem.width(axis)),
        stride_(chunk_stride(problem, axis)),
        staging_(problem.dtype(), keys, problem.length(axis)),
        shared_(Span::shared(problem.dtype(), keys * stride_)) {
    fetch(block.first_key());
  }

  /// Makes the chunk at `first` the one in shared memory. All must be done with the one before.
  QuadRows::Operand advance_to(Value first) const {
    staging_.write(shared_, 0, stride_);
    fetch(first + keys_);
    barrier();
    return [this](uint32_t key, uint32_t part) {
      const uint32_t start = (key * stride_ + part) * quads::side;
      return shared_.load_tile(Type::tile_b, start, stride_, are_keys_);
    };
  }

 private:
  void fetch(Value first) const {
    staging_.fetch([&](Value key, Value offset) {
      return are_keys_ ? block_.load_key(first + key, offset, width_)
                       : block_.load_value(first + key, offset, width_);
    });
  }

  const AttentionBlock& block_;
  bool are_keys_;
  uint32_t keys_;
  uint32_t width_;
  uint32_t stride_;
  Staging staging_;
  Span shared_;
};

/// Renumbers the groups, which count a head's causal blocks from the longest, so that several heads
/// begin together. Otherwise the last head's longest block would be left to run alone.
Value longest_first(const Problem& problem, uint32_t rows, Value group) {
  const Value blocks = word_param(divide_up(problem.rows(), rows));
  const Value first_head = group / (blocks * heads_together) * heads_together;
  const Value heads = min(word_param(problem.heads()) - first_head, heads_together);
  const Value turn = group - first_head * blocks;
  return (first_head + turn % heads) * blocks + turn / heads;
}

void trace_flash(const Problem& problem, const AttentionBlock& block, const FlashShape& shape) {
  const SharedChunk keys(problem, block, Problem::size, shape.keys());
  const SharedChunk values(problem, block, Problem::value_size, shape.keys());
  const uint32_t lines = 2 * shape.row_tiles;
  const QuadRows rows(problem, block, own_subgroup() * (lines * quad_count),
                      {.lines = lines, .columns = problem.length(Problem::value_size)});

  // The barrier in each one's advance also tells that all are done with the other.
  loop(block.first_key(), block.end_key(), shape.keys(), [&](Value first) {
    const QuadRows::Weights weights = rows.weigh(first, shape.key_tiles, keys.advance_to(first));
    rows.add_values(weights, values.advance_to(first));
  });

  for (uint32_t line = 0; line < lines; ++line) {
    const PartialRow result = rows.result(line);
    for (uint32_t i = 0; i < result.sums.size(); i += 2) {
      block.store(rows.row(line), own_column(i), {result.sums[i], result.sums[i + 1]},
                  result.total);
    }
  }
}

void launch_flash(const Problem& problem, Launcher& launcher, const FlashShape& shape) {
  const uint32_t rows = shape.rows();
  launcher.launch("attention_flash", shape.threads(), problem.groups(rows), [&](Value group) {
    if (problem.job.attention.causal) group = longest_first(problem, rows, group);
    trace_flash(problem, AttentionBlock(problem, launcher, rows, group), shape);
  });
}

}  // namespace

std::vector<AttentionKernel> flash_kernels(const AttentionProblem& problem, Launcher& launcher) {
  // Two tiles of rows halve the reads of shared memory, where there are registers for them.
  FlashShape largest{.subgroups = 4, .row_tiles = 2};
  if (largest.registers(problem) > flash_registers) largest = {.subgroups = 8, .row_tiles = 1};

  std::vector<AttentionKernel> kernels;
  for (FlashShape shape : {largest, FlashShape{4, 1}, FlashShape{2, 1}}) {
    const auto fits = [&] { return shape.fits(problem, launcher.features()); };
    while (shape.key_tiles > 1 && (shape.registers(problem) > flash_registers || !fits())) {
      shape.key_tiles /= 2;
    }
    if (!fits()) continue;
    const bool pays = problem.groups(shape.rows()) >= launcher.compute_units() * shape.row_tiles &&
                      problem.rows() > shape.rows() / 2;
    kernels.push_back({weft::format("flash {}x{}", shape.rows(), shape.keys()), pays,
                       [&problem, &launcher, shape] { launch_flash(problem, launcher, shape); }});
  }
  return kernels;
}

}  // namespace weft::kernels::gpu
