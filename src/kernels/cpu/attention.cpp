#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/operand.h"

namespace weft::kernels::cpu {
namespace {

using Terms = AttentionTerms;

constexpr float hidden = -std::numeric_limits<float>::infinity();
constexpr int64_t block_keys = 256;
/// Enough rows to repay packing a block of keys and values, while their scores stay in the L2.
constexpr int64_t most_block_rows = 16 * register_rows;
/// Up to this many rows read the keys and values where they lie.
constexpr int64_t streaming_rows = 8;

/// The softmax of one row, over the keys so far.
struct Softmax {
  float largest = hidden;
  float total = 0;

  /// Turns `scores` into weights, and brings the row's earlier `output` to the same scale.
  void advance(std::span<float> scores, std::span<float> output) {
    const StripRoutines& simd = strip_routines();
    const float block_largest = simd.max(scores.data(), std::ssize(scores));
    if (block_largest == hidden) return std::fill(scores.begin(), scores.end(), 0.0F);
    if (!(block_largest <= largest)) {
      const float shrink = std::exp(largest - block_largest);
      simd.scale(output.data(), std::ssize(output), shrink);
      total *= shrink;
      largest = block_largest;
    }
    total += simd.exponentiate(scores.data(), std::ssize(scores), largest);
  }
};

/// A row is one query of one query head. A task takes a block of the rows that share a kv head
/// through their keys, a block at a time, so the scores are never all in memory.
class FlashAttention {
 public:
  explicit FlashAttention(const Job& job)
      : options_(job.attention),
        heads_(job, Shape{Terms::batch, Terms::head}),
        rows_(job, Shape{Terms::query, Terms::group}),
        domain_(job.domain),
        queries_(job, Terms::queries, rows_, axis(job, Terms::size)),
        keys_(job, Terms::keys, axis(job, Terms::key), axis(job, Terms::size)),
        values_(job, Terms::values, axis(job, Terms::key), axis(job, Terms::value_size)),
        key_length_(job, std::array{Terms::key_length}, Axes()),
        output_(job, job.stores.front().access, job.terms[Terms::queries].dtype,
                axis(job, Terms::value_size)),
        terms_(job.terms.size()),
        fault_buffer_(job.fault_buffer),
        block_rows_(divide_up(rows_.extent(), divide_up(rows_.extent(), most_block_rows))) {
    if (std::ssize(job.terms) <= Terms::mask) return;
    mask_.emplace(job, std::array{Terms::mask}, axis(job, Terms::key));
    mask_is_bool_ = job.terms[Terms::mask].dtype == boolean;
  }

  void operator()(const Call& call) const {
    const int64_t length = read_key_length(call);
    const int64_t blocks = divide_up(rows_.extent(), block_rows_);
    const int64_t work = block_rows_ * length * (domain_[Terms::size] + value_size());
    share_out(heads_.extent() * blocks, work, [&](Range tasks) {
      Scratch scratch;
      Block block = take_block(call, scratch);
      block.key_length = length;
      for (int64_t task = tasks.first; task < tasks.end(); ++task) {
        heads_.place(task / blocks, block.point);
        block.rows = rows_.all().piece(task % blocks, block_rows_);
        attend(block);
      }
    });
  }

 private:
  struct Block {
    Frame frame;
    float* queries;
    float* scores;
    float* outputs;
    Softmax* softmaxes;
    float* lines;
    float* panels;
    int64_t output_stride;
    Point point{};
    Range rows;
    int64_t key_length = 0;

    std::span<float> output(int64_t row, int64_t size) const {
      return {outputs + row * output_stride, static_cast<size_t>(size)};
    }
  };

  static Axes axis(const Job& job, Terms::Axis number) { return {job, Shape{number}}; }
  int64_t value_size() const { return domain_[Terms::value_size]; }
  bool streams() const { return block_rows_ <= streaming_rows; }

  int64_t read_key_length(const Call& call) const {
    Scratch scratch;
    Frame frame(call, terms_, scratch);
    key_length_.run(frame, Point{}, {0, 1});
    const int64_t given = *static_cast<const int32_t*>(frame.strip(Terms::key_length));
    const int64_t length = std::clamp<int64_t>(given, 0, domain_[Terms::key]);
    if (length != given && fault_buffer_ >= 0) {
      call.report(fault_buffer_,
                  {Fault::key_length, static_cast<uint32_t>(domain_[Terms::key]), given});
    }
    return length;
  }

  Block take_block(const Call& call, Scratch& scratch) const {
    const int64_t rows = block_rows_ + register_rows;
    const int64_t stride = round_up(value_size(), product_routines(f32).panel_width);
    const int64_t widest = std::max(domain_[Terms::size], stride);
    return {.frame = Frame(call, terms_, scratch),
            .queries = scratch.take<float>(rows * domain_[Terms::size]),
            .scores = scratch.take<float>(rows * block_keys),
            .outputs = scratch.take<float>(rows * stride),
            .softmaxes = scratch.take<Softmax>(rows),
            .lines = scratch.take<float>(block_keys * widest),
            .panels = scratch.take<float>(block_keys * widest),
            .output_stride = stride};
  }

  /// The keys that row `row` of the block may see, before any mask. Both ends rise with the row.
  Range visible_keys(const Block& block, int64_t row) const {
    if (!options_.causal) return {0, block.key_length};
    const int64_t shift =
        options_.queries_are_newest ? block.key_length - domain_[Terms::query] : 0;
    const int64_t after = (block.rows.first + row) / domain_[Terms::group] + shift + 1;
    const int64_t end = std::clamp<int64_t>(after, 0, block.key_length);
    const int64_t first =
        options_.window > 0 ? std::clamp<int64_t>(after - options_.window, 0, end) : 0;
    return {first, end - first};
  }

  void attend(Block& block) const {
    const int64_t size = domain_[Terms::size];
    const Lines queries =
        queries_.copy(block.frame, block.point, block.rows, {0, size}, block.queries, size);
    strip_routines().scale(block.queries, block.rows.count * size, options_.scale);
    std::fill_n(block.outputs, (block.rows.count + register_rows) * block.output_stride, 0.0F);
    std::fill_n(block.softmaxes, block.rows.count, Softmax{});

    const int64_t first = visible_keys(block, 0).first;
    const Range seen{first, visible_keys(block, block.rows.count - 1).end() - first};
    seen.for_each_piece(block_keys, [&](Range keys) {
      score(block, queries, keys);
      for (int64_t row = 0; row < block.rows.count; ++row) {
        const std::span scores(block.scores + row * block_keys, keys.count);
        hide(block, row, keys, scores.data());
        block.softmaxes[row].advance(scores, block.output(row, value_size()));
      }
      add_values(block, keys);
    });
    for (int64_t row = 0; row < block.rows.count; ++row) write(block, row);
  }

  void score(Block& block, const Lines& queries, Range range) const {
    const Lines keys =
        keys_.view(block.frame, block.point, range, {0, queries.length}, block.lines);
    const ProductRoutines& routines = product_routines(keys.dtype);
    const Sums scores{block.scores, block_keys};
    if (streams()) {
      std::fill_n(block.scores, queries.count * block_keys, 0.0F);
      return routines.dot_lines(queries, keys, scores);
    }
    routines.pack_columns(keys, block.panels);
    routines.multiply({queries.data, queries.count, queries.length, queries.stride}, block.panels,
                      range.count, scores, false, {});
  }

  void hide(Block& block, int64_t row, Range keys, float* scores) const {
    if (mask_) apply_mask(block, row, keys, scores);
    const Range visible = visible_keys(block, row);
    const auto lane = [&](int64_t key) {
      return scores + std::clamp<int64_t>(key - keys.first, 0, keys.count);
    };
    std::fill(scores, lane(visible.first), hidden);
    std::fill(lane(visible.end()), scores + keys.count, hidden);
  }

  void apply_mask(Block& block, int64_t row, Range keys, float* scores) const {
    rows_.place(block.rows.first + row, block.point);
    mask_->run(block.frame, block.point, keys);
    const void* mask = block.frame.strip(Terms::mask);
    if (!mask_is_bool_) return product_routines(f32).add(mask, keys.count, scores);
    strip_routines().keep_where(static_cast<const uint32_t*>(mask), keys.count, scores, hidden);
  }

  void add_values(Block& block, Range keys) const {
    const Lines values =
        values_.view(block.frame, block.point, keys, {0, value_size()}, block.lines);
    const ProductRoutines& routines = product_routines(values.dtype);
    const Sums outputs{block.outputs, block.output_stride};
    if (streams()) {
      return routines.add_lines({block.scores, f32, block.rows.count, keys.count, block_keys},
                                values, outputs);
    }
    routines.pack_rows(values, block.panels);
    routines.multiply({block.scores, block.rows.count, keys.count, block_keys}, block.panels,
                      value_size(), outputs, true, {});
  }

  void write(Block& block, int64_t row) const {
    const std::span<float> output = block.output(row, value_size());
    const float total = block.softmaxes[row].total;
    if (total == 0) {
      std::ranges::fill(output, 0.0F);
    } else {
      strip_routines().scale(output.data(), value_size(), 1 / total);
    }
    rows_.place(block.rows.first + row, block.point);
    Range{0, value_size()}.for_each_piece(strip_length, [&](Range strip) {
      output_.store(block.frame, block.point, strip, output.data() + strip.first);
    });
  }

  Attention options_;
  Axes heads_;
  Axes rows_;
  Shape domain_;
  Operand queries_;
  Operand keys_;
  Operand values_;
  Evaluator key_length_;
  std::optional<Evaluator> mask_;
  bool mask_is_bool_ = false;
  Accessor output_;
  size_t terms_;
  int fault_buffer_;
  int64_t block_rows_;
};

}  // namespace

Kernel attention_kernel(const Job& job) { return FlashAttention(job); }

}  // namespace weft::kernels::cpu
