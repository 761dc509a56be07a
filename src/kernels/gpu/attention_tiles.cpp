// Flash attention on matrix tiles that hide where their elements are. Each subgroup owns one tile's
// worth of rows, and the softmax happens in shared memory, between the product with the keys and
// the product with the values.

#include <algorithm>

#include "kernels/gpu/attention_block.h"
#include "kernels/gpu/matmul_block.h"
#include "kernels/gpu/team.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

/// With fewer rows than this, most of a block would be padding.
constexpr int64_t min_rows = 16;
constexpr uint32_t subgroups_per_group = 4;
/// Each line is padded by 16 bytes, which spreads lines over the banks of shared memory.
constexpr uint32_t half_padding = 8;
constexpr uint32_t float_padding = 4;

class TiledAttention {
 public:
  TiledAttention(const Problem& problem, const TileShape& tile, uint32_t subgroup_size,
                 uint32_t subgroups, uint32_t key_tiles)
      : problem_(problem),
        tile_(tile),
        side_(tile.m),
        subgroup_size_(subgroup_size),
        rows_(subgroups * side_),
        keys_(key_tiles * side_),
        size_(padded(Problem::size)),
        value_size_(padded(Problem::value_size)) {}

  uint32_t threads() const { return rows_ / side_ * subgroup_size_; }
  int64_t groups() const { return problem_.groups(rows_); }

  bool fits(const Features& features) const {
    return threads() <= features.max_threads && shared_bytes() <= features.max_shared_bytes &&
           keys_ % (threads_per_row() * 8) == 0 && side_ % threads_per_row() == 0;
  }

  void trace(Launcher& launcher, Value group) const {
    use_tiles(tile_);
    const AttentionBlock block(problem_, launcher, rows_, group);
    const Span halves = Span::shared(tile_.input, shared_bytes() / 2);
    const Values queries = load_queries(block, halves);
    const Staging keys(tile_.input, keys_, size_);
    const Staging values(tile_.input, keys_, value_size_);
    const Variables sums(Values(value_size_ / side_, tile_zero()));
    const Variable maximum(lowest_score());
    const Variable total(constant(Type::f32, 0));

    fetch(block, keys, Problem::size, block.first_key());
    loop(block.first_key(), block.end_key(), keys_, [&](Value first) {
      keys.write(halves, 0, stride());
      barrier();
      fetch(block, values, Problem::value_size, first);
      multiply_keys(halves, queries);
      barrier();
      values.write(halves, 0, stride());
      fetch(block, keys, Problem::size, first + keys_);
      softmax(block, halves, first, maximum, total);
      barrier();
      sums.set(multiply_values(halves, sums.get()));
      barrier();
    });
    store(block, halves.as(f32), sums.get(), across_row(total.get(), ReduceOp::sum));
  }

 private:
  uint32_t padded(Problem::Axis axis) const {
    return static_cast<uint32_t>(divide_up(problem_.length(axis), side_)) * side_;
  }

  // Shared memory holds the keys and then the values of a chunk; the scores; their weights; and for
  // each row its decay, repeated to fill a tile. The queries pass through all of it at the start.
  uint32_t stride() const { return std::max(size_, value_size_) + half_padding; }
  uint32_t score_stride() const { return keys_ + float_padding; }
  uint32_t weight_stride() const { return keys_ + half_padding; }
  uint32_t scores_start() const { return keys_ * stride() / 2; }
  uint32_t decays_start() const { return scores_start() + rows_ * score_stride(); }
  uint32_t weights_start() const { return 2 * (decays_start() + rows_ * side_); }
  uint32_t shared_bytes() const {
    return 2 * std::max(weights_start() + rows_ * weight_stride(), rows_ * stride());
  }

  uint32_t threads_per_row() const { return subgroup_size_ / side_; }
  Value first_row() const { return local_index() / subgroup_size_ * side_; }
  Value own_row() const { return first_row() + local_index() % side_; }
  Value own_part() const { return local_index() % subgroup_size_ / side_; }

  Value across_row(Value value, ReduceOp op) const {
    return TeamReducer().reduce({op, f32}, {{value}}, {threads_per_row(), side_})[0][0];
  }

  /// Reads a run of a head, with zeros for the padding past its end.
  Values read_padded(Problem::Axis axis, Value offset,
                     const std::function<Values(Value offset)>& read) const {
    const uint32_t length = problem_.length(axis);
    const Value inside = length % side_ == 0 ? constant(Type::boolean, true) : offset < length;
    return zero_unless(inside, read(select(inside, offset, 0)), tile_.input);
  }

  Values load_queries(const AttentionBlock& block, const Span& halves) const {
    const Staging staging(tile_.input, rows_, size_);
    staging.fetch([&](Value row, Value offset) {
      return read_padded(Problem::size, offset, [&](Value at) {
        return block.load_query(row, at, problem_.width(Problem::size));
      });
    });
    staging.write(halves, 0, stride());
    barrier();
    Values tiles;
    for (uint32_t offset = 0; offset < size_; offset += side_) {
      tiles.push_back(halves.load_tile(Type::tile_a, first_row() * stride() + offset, stride()));
    }
    barrier();
    return tiles;
  }

  void fetch(const AttentionBlock& block, const Staging& staging, Problem::Axis axis,
             Value first) const {
    staging.fetch([&](Value key, Value offset) {
      return read_padded(axis, offset, [&](Value at) {
        return axis == Problem::size ? block.load_key(first + key, at, problem_.width(axis))
                                     : block.load_value(first + key, at, problem_.width(axis));
      });
    });
  }

  void multiply_keys(const Span& halves, const Values& queries) const {
    for (uint32_t key = 0; key < keys_; key += side_) {
      Value products = tile_zero();
      for (uint32_t i = 0; i < queries.size(); ++i) {
        const Value keys =
            halves.load_tile(Type::tile_b, key * stride() + i * side_, stride(), true);
        products = tile_mul_add(queries[i], keys, products);
      }
      halves.as(f32).store_tile(first_row() * score_stride() + (scores_start() + key),
                                score_stride(), products);
    }
  }

  /// Turns this thread's part of a row of products into weights, and notes the row's decay.
  void softmax(const AttentionBlock& block, const Span& halves, Value first,
               const Variable& maximum, const Variable& total) const {
    const Span floats = halves.as(f32);
    const uint32_t count = keys_ / threads_per_row();
    const Value column = own_part() * count;
    const Values products =
        floats.load(own_row() * score_stride() + column + scores_start(), count);
    const Variables scored(products);
    const auto set_scores = [&](bool masked) {
      Values scores;
      for (uint32_t i = 0; i < count; ++i) {
        scores.push_back(masked ? block.score(own_row(), first + column + i, products[i])
                                : products[i] * block.scale());
      }
      scored.set(scores);
    };
    when(
        block.sees_all(first, first + keys_), [&] { set_scores(false); },
        [&] { set_scores(true); });

    const Values scores = scored.get();
    const Value before = maximum.get();
    Value raised = before;
    for (const Value score : scores) raised = max(raised, score);
    raised = across_row(raised, ReduceOp::max);
    const Value decay = block.weight(before, raised);
    Value sum = total.get() * decay;
    Values weights;
    for (const Value score : scores) sum = sum + weights.emplace_back(block.weight(score, raised));
    maximum.set(raised);
    total.set(sum);

    halves.store(own_row() * weight_stride() + column + weights_start(), weights);
    const uint32_t copies = side_ / threads_per_row();
    floats.store(own_row() * side_ + own_part() * copies + decays_start(), Values(copies, decay));
  }

  Values multiply_values(const Span& halves, Values sums) const {
    const Value decays =
        halves.as(f32).load_tile(Type::tile_sum, first_row() * side_ + decays_start(), side_);
    for (Value& sum : sums) sum = sum * decays;
    for (uint32_t key = 0; key < keys_; key += side_) {
      const Value weights = halves.load_tile(
          Type::tile_a, first_row() * weight_stride() + (weights_start() + key), weight_stride());
      for (uint32_t i = 0; i < sums.size(); ++i) {
        const Value values = halves.load_tile(Type::tile_b, key * stride() + i * side_, stride());
        sums[i] = tile_mul_add(weights, values, sums[i]);
      }
    }
    return sums;
  }

  /// The sums leave through the scores' place, as many columns at a time as it has.
  void store(const AttentionBlock& block, const Span& floats, const Values& sums,
             Value total) const {
    const uint32_t width = problem_.width(Problem::value_size);
    for (uint32_t first = 0; first < value_size_; first += keys_) {
      const uint32_t columns = std::min(keys_, value_size_ - first);
      for (uint32_t column = 0; column < columns; column += side_) {
        floats.store_tile(first_row() * score_stride() + (scores_start() + column), score_stride(),
                          sums[(first + column) / side_]);
      }
      barrier();
      loop(own_part() * width, columns, threads_per_row() * width, [&](Value column) {
        block.store(own_row(), column + first,
                    floats.load(own_row() * score_stride() + column + scores_start(), width),
                    total);
      });
      barrier();
    }
  }

  const Problem& problem_;
  TileShape tile_;
  uint32_t side_;  ///< Of a tile, which is a cube.
  uint32_t subgroup_size_;
  uint32_t rows_;
  uint32_t keys_;  ///< In a chunk.
  uint32_t size_;
  uint32_t value_size_;
};

}  // namespace

bool attention_with_tiles(const AttentionProblem& problem, Launcher& launcher) {
  const Features& features = launcher.features();
  const TileShape* tile = find_tiles(features, problem.dtype());
  if (tile == nullptr || problem.rows() < min_rows) return false;
  if (tile->m != tile->n || tile->m != tile->k || features.subgroup_size % tile->m != 0)
    return false;
  for (const uint32_t key_tiles : {4U, 2U}) {
    if (key_tiles > std::max(2U, launcher.unroll(4))) continue;
    const TiledAttention kernel(problem, *tile, features.subgroup_size, subgroups_per_group,
                                key_tiles);
    if (!kernel.fits(features)) continue;
    launcher.launch("attention_tiles", kernel.threads(), kernel.groups(),
                    [&](Value group) { kernel.trace(launcher, group); });
    return true;
  }
  return false;
}

}  // namespace weft::kernels::gpu
