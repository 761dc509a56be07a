// Attention of a few rows, for decoding. Each key is used once, so it goes straight from its buffer
// into a tile. The subgroups of a group share the rows, take chunks of keys in turn, and meet once,
// at the end.

#include <algorithm>
#include <numeric>

#include "kernels/gpu/attention_quads.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

/// Up to this many bytes of a head's keys and values, one group reads them sooner than a second
/// dispatch would run, given that a cache is seldom full.
constexpr int64_t most_unsplit_bytes = 640 << 10;
/// A thread holds a chunk in its registers. For keys and columns longer than this together, 16
/// subgroups would have too few of them.
constexpr uint32_t most_elements_for_16 = 160;

struct StreamShape {
  uint32_t rows = 0;
  uint32_t subgroups = 0;
  uint32_t key_tiles = 0;  ///< In a subgroup's chunk.
  int64_t splits = 1;
  /// Of the values, that a group sums. If they are not all, other groups score the same keys.
  uint32_t columns = 0;

  uint32_t keys() const { return key_tiles * quads::side; }
  /// Of a row in shared memory: its sums, its maximum and its total, padded to 16 bytes.
  uint32_t record() const { return columns + 4; }
  uint32_t shared_floats() const { return subgroups * rows * record(); }
};

StreamShape stream_shape(const Problem& problem, const Launcher& launcher) {
  const uint32_t size = problem.length(Problem::size);
  StreamShape shape{.rows = power_of_two_for(problem.rows(), quad_count),
                    .key_tiles = size > 128 ? 1U : 2U,
                    .columns = problem.length(Problem::value_size)};
  const int64_t keys = problem.length(Problem::key);
  const int64_t units_per_block = launcher.compute_units() / problem.groups(shape.rows);
  if (keys * (size + shape.columns) * itemsize(problem.dtype()) > most_unsplit_bytes) {
    shape.splits = units_per_block;
  } else {
    // Sharing out the columns needs no merging.
    for (int64_t spare = units_per_block; spare > 1 && shape.columns % (2 * quads::side) == 0;
         spare /= 2) {
      shape.columns /= 2;
    }
  }

  shape.subgroups = size + shape.columns > most_elements_for_16 ? 8 : 16;
  if (units_per_block == 0) shape.subgroups = power_of_two_for(divide_up(keys, shape.keys()), 8);
  const Features& features = launcher.features();
  while (shape.subgroups * quads::lanes > features.max_threads ||
         shape.shared_floats() * 4 > features.max_shared_bytes) {
    shape.subgroups /= 2;
  }
  return shape;
}

/// The longest run, of at most 16 bytes, in which `sharers` threads can share out a line.
uint32_t shared_run(uint32_t length, uint32_t sharers) {
  return std::gcd(length / sharers, elements_per_access(f16));
}

class StreamAttention {
 public:
  StreamAttention(const Problem& problem, Launcher& launcher)
      : problem_(problem),
        shape_(stream_shape(problem, launcher)),
        splits_(problem, launcher, shape_.splits),
        key_run_(shared_run(problem.length(Problem::size), quad_size)),
        value_run_(shared_run(shape_.columns, quad_count)) {}

  void launch() const {
    splits_.launch("attention_stream", shape_.subgroups * quads::lanes, shape_.rows,
                   problem_.length(Problem::value_size) / shape_.columns,
                   [&](const AttentionBlock& block, Value split, Value band) {
                     trace(block, split, band * shape_.columns);
                   });
  }

 private:
  void trace(const AttentionBlock& block, Value split, Value first_column) const {
    const QuadRows rows(problem_, block, word_constant(0),
                        {.columns = shape_.columns, .run = key_run_});
    const Value turn = own_subgroup() * splits_.count() + split;
    loop(block.first_key() + turn * shape_.keys(), block.end_key(),
         splits_.count() * (shape_.subgroups * shape_.keys()), [&](Value first) {
           const QuadRows::Operand keys = load_keys(block, first);
           const QuadRows::Operand values = load_values(block, first, first_column);
           rows.add_values(rows.weigh(first, shape_.key_tiles, keys), values);
         });

    const Span records = Span::shared(f32, shape_.shared_floats());
    const PartialRow own = rows.result(0);
    when(own_quad() < shape_.rows, [&] { publish(records, own); });
    barrier();
    loop(local_index() * 2, shape_.rows * shape_.columns, group_threads() * 2, [&](Value element) {
      const Value row = element / shape_.columns;
      const Value offset = element % shape_.columns;
      splits_.store(block, split, row, first_column + offset,
                    merge_rows(block, gather(records, row, offset)));
    });
  }

  /// A quad reads a key. The order of a product's terms is free, so each thread takes whole runs.
  QuadRows::Operand load_keys(const AttentionBlock& block, Value first) const {
    std::vector<Values> keys;
    for (uint32_t key = 0; key < shape_.keys(); key += quad_count) {
      keys.push_back(share_of_line(problem_.dtype(), problem_.length(Problem::size), key_run_,
                                   place_in_quad(), quad_size, [&](Value offset) {
                                     return block.load_key(first + own_quad() + key, offset,
                                                           key_run_);
                                   }));
    }
    return [tiles = join_lines(Type::tile_b, keys)](size_t key, size_t part) {
      return tiles[key][part];
    };
  }

  /// A thread of each quad reads a value, in whole runs again, which shuffles the columns of the
  /// sums. A tile's word holds one column of two keys, so pairs of words trade halves.
  QuadRows::Operand load_values(const AttentionBlock& block, Value first,
                                Value first_column) const {
    std::vector<Values> values;
    for (uint32_t i = 0; i < shape_.keys() / quad_size; ++i) {
      const Value key = first + own_column(i);
      values.push_back(share_of_line(
          problem_.dtype(), shape_.columns, value_run_, own_quad(), quad_count,
          [&](Value offset) { return block.load_value(key, first_column + offset, value_run_); }));
    }
    return [values](size_t key, size_t part) {
      Values words(4);
      for (size_t pair = 0; pair < 2; ++pair) {
        const Value even = values[4 * key + 2 * pair][part];
        const Value odd = values[4 * key + 2 * pair + 1][part];
        words[pair] = (even & 0xffff) | (odd << 16);
        words[pair + 2] = (even >> 16) | (odd & 0xffff0000U);
      }
      return quads::join(Type::tile_b, words);
    };
  }

  /// Writes a row's record, with the columns back in order: column c of the tiles holds what quad
  /// c % 8 read as its element c / 8.
  void publish(const Span& records, const PartialRow& own) const {
    const Value start = (own_subgroup() * shape_.rows + own_quad()) * shape_.record();
    for (uint32_t first = 0; first < shape_.columns / quad_count; first += value_run_) {
      for (uint32_t side = 0; side < 2; ++side) {
        Values run;
        for (uint32_t i = first; i < first + value_run_; ++i) run.push_back(own.sums[2 * i + side]);
        const Value reader = place_in_quad() * 2 + side;
        records.store(start + reader * value_run_ + first * quad_count, run);
      }
    }
    when(place_in_quad() == 0,
         [&] { records.store(start + shape_.columns, Values{own.maximum, own.total}); });
  }

  /// Two columns of a row, from each subgroup.
  std::vector<PartialRow> gather(const Span& records, Value row, Value offset) const {
    std::vector<PartialRow> parts;
    for (uint32_t subgroup = 0; subgroup < shape_.subgroups; ++subgroup) {
      const uint32_t start = subgroup * shape_.rows * shape_.record();
      const Values softmax = records.load(row * shape_.record() + (start + shape_.columns), 2);
      parts.push_back(
          {softmax[0], softmax[1], records.load(row * shape_.record() + offset + start, 2)});
    }
    return parts;
  }

  const Problem& problem_;
  StreamShape shape_;
  AttentionSplits splits_;
  uint32_t key_run_;
  uint32_t value_run_;
};

}  // namespace

AttentionKernel stream_kernel(const AttentionProblem& problem, Launcher& launcher) {
  return {"stream", problem.groups(quad_count) <= launcher.compute_units(),
          [&problem, &launcher] { StreamAttention(problem, launcher).launch(); }};
}

}  // namespace weft::kernels::gpu
