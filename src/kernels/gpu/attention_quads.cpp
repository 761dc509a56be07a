#include "kernels/gpu/attention_quads.h"

#include <algorithm>
#include <utility>

#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

/// Adds `left` times the tiles that `right` gives for a depth and a column to `sums`.
void multiply_tiles(const std::vector<Values>& left, const QuadRows::Operand& right,
                    std::vector<Values>& sums) {
  for (uint32_t depth = 0; depth < left[0].size(); ++depth) {
    for (uint32_t column = 0; column < sums[0].size(); ++column) {
      const Value tile = right(depth, column);
      for (size_t row = 0; row < left.size(); ++row) {
        sums[row][column] = tile_mul_add(left[row][depth], tile, sums[row][column]);
      }
    }
  }
}

/// Combines neighbours first, which keeps the chain of dependent steps short.
Value fold_pairwise(std::span<const Value> values, Value (*combine)(const Arg&, const Arg&)) {
  if (values.size() == 1) return values[0];
  const Value first = fold_pairwise(values.first(values.size() / 2), combine);
  return combine(first, fold_pairwise(values.subspan(values.size() / 2), combine));
}

Value across_quad(Value value, Value (*combine)(const Arg&, const Arg&)) {
  for (const uint32_t distance : {1, 2}) {
    value = combine(value, subgroup_shuffle_xor(value, distance));
  }
  return value;
}

}  // namespace

bool suits_quads(const AttentionProblem& problem, const Features& features) {
  return features.quad_tiles &&
         std::ranges::count(features.tiles, quads::shape(problem.dtype())) > 0 &&
         problem.length(Problem::size) % quads::side == 0 &&
         problem.length(Problem::value_size) % quads::side == 0;
}

Values share_of_line(DType dtype, uint32_t length, uint32_t run, Value sharer, uint32_t sharers,
                     const std::function<Values(Value offset)>& read) {
  Values words;
  for (uint32_t first = 0; first < length; first += run * sharers) {
    for (const Value word : pack(read(sharer * run + first), dtype)) words.push_back(word);
  }
  return words;
}

std::vector<Values> join_lines(Type type, const std::vector<Values>& lines) {
  const size_t per_line = type == Type::tile_sum ? 4 : 2;
  std::vector<Values> tiles;
  for (size_t line = 0; line < lines.size(); line += 2) {
    Values& row = tiles.emplace_back();
    for (size_t first = 0; first < lines[line].size(); first += per_line) {
      Values words(2 * per_line, word_constant(0));
      for (size_t i = 0; i < per_line; ++i) {
        words[i] = lines[line][first + i];
        if (line + 1 < lines.size()) words[per_line + i] = lines[line + 1][first + i];
      }
      row.push_back(quads::join(type, words));
    }
  }
  return tiles;
}

QuadRows::QuadRows(const AttentionProblem& problem, const AttentionBlock& block, Value first_row,
                   const Layout& layout)
    : block_(block),
      dtype_(problem.dtype()),
      first_row_(first_row),
      lines_(layout.lines),
      maxima_(Values(lines_, lowest_score())),
      totals_(Values(lines_, constant(Type::f32, 0))) {
  use_tiles(quads::shape(dtype_));
  Lines queries;
  for (uint32_t line = 0; line < lines_; ++line) {
    const auto read = [&](Value offset) { return block.load_query(row(line), offset, layout.run); };
    queries.push_back(share_of_line(dtype_, problem.length(Problem::size), layout.run,
                                    place_in_quad(), quad_size, read));
    sums_.emplace_back(Values(layout.columns / quad_size, constant(Type::f32, 0)));
  }
  queries_ = join_lines(Type::tile_a, queries);
}

QuadRows::Lines QuadRows::split_lines(const std::vector<Values>& tiles) const {
  Lines lines(2 * tiles.size());
  for (size_t row = 0; row < tiles.size(); ++row) {
    for (const Value tile : tiles[row]) {
      const Values own = quads::split(tile);
      for (size_t i = 0; i < own.size(); ++i) lines[2 * row + i / 4].push_back(own[i]);
    }
  }
  lines.resize(lines_);
  return lines;
}

QuadRows::Lines QuadRows::scores_of(Value first, const Lines& products) const {
  const std::vector<Variables> scores(products.begin(), products.end());
  const auto count = static_cast<uint32_t>(products[0].size());
  const auto set_scores = [&](bool masked) {
    for (uint32_t line = 0; line < lines_; ++line) {
      Values scored = products[line];
      for (uint32_t i = 0; i < count; ++i) {
        const Value key = first + own_column(i);
        scored[i] = masked ? block_.score(row(line), key, scored[i]) : scored[i] * block_.scale();
      }
      scores[line].set(scored);
    }
  };
  when(
      block_.sees_all(first, first + count * quad_size), [&] { set_scores(false); },
      [&] { set_scores(true); });
  Lines lines;
  for (const Variables& line : scores) lines.push_back(line.get());
  return lines;
}

void QuadRows::raise_maxima(const Lines& scores) const {
  Values maxima = maxima_.get();
  Values totals = totals_.get();
  for (uint32_t line = 0; line < lines_; ++line) {
    const Value raised = max(maxima[line], across_quad(fold_pairwise(scores[line], max), max));
    const Value decay = block_.weight(std::exchange(maxima[line], raised), raised);
    totals[line] = totals[line] * decay;
    Values sums = sums_[line].get();
    for (Value& sum : sums) sum = sum * decay;
    sums_[line].set(sums);
  }
  maxima_.set(maxima);
  totals_.set(totals);
}

QuadRows::Weights QuadRows::weigh(Value first, uint32_t key_tiles, const Operand& keys) const {
  std::vector<Values> products(queries_.size(), Values(key_tiles, tile_zero()));
  multiply_tiles(queries_, [&](uint32_t part, uint32_t key) { return keys(key, part); }, products);
  Lines lines = scores_of(first, split_lines(products));
  raise_maxima(lines);

  const Values maxima = maxima_.get();
  Values totals = totals_.get();
  for (uint32_t line = 0; line < lines_; ++line) {
    for (Value& score : lines[line]) score = block_.weight(score, maxima[line]);
    totals[line] = totals[line] + fold_pairwise(lines[line], operator+);
    lines[line] = pack(lines[line], dtype_);
  }
  totals_.set(totals);
  return join_lines(Type::tile_a, lines);
}

void QuadRows::add_values(const Weights& weights, const Operand& values) const {
  Lines lines;
  for (const Variables& line : sums_) lines.push_back(pack(line.get(), f32));
  std::vector<Values> sums = join_lines(Type::tile_sum, lines);
  multiply_tiles(weights, values, sums);
  lines = split_lines(sums);
  for (uint32_t line = 0; line < lines_; ++line) sums_[line].set(lines[line]);
}

PartialRow QuadRows::result(uint32_t line) const {
  return {maxima_.get()[line], across_quad(totals_.get()[line], operator+), sums_[line].get()};
}

}  // namespace weft::kernels::gpu
