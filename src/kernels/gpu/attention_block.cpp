#include "kernels/gpu/attention_block.h"

#include <bit>
#include <limits>
#include <numbers>

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

Value as_signed(Value value) { return bitcast(value, Type::i32); }
Value at_least_zero(Value value) { return bitcast(max(value, 0), Type::u32); }

/// Whether scores are kept as powers of two, which saves a product for each. Others could overflow
/// on the way: masks hold the lowest float.
bool has_binary_scores(const Problem& problem) {
  return problem.dtype() == f16 &&
         (!problem.has_mask() || problem.job.terms[Problem::mask].dtype == boolean);
}

}  // namespace

Value lowest_score() { return constant(Type::f32, std::numeric_limits<float>::lowest()); }

AttentionBlock::AttentionBlock(const AttentionProblem& problem, Launcher& launcher, uint32_t rows,
                               Value group)
    : problem_(problem),
      expression_(problem.job, launcher,
                  Problem::only(Problem::group) | Problem::only(Problem::size) |
                      Problem::only(Problem::value_size)),
      rows_(rows),
      origin_(expression_.point()) {
  const Value blocks = round_up_div(row_count(), rows);
  head_ = group / blocks;
  // Causal rows see more keys the later they are, and the longest work should start first.
  first_row_ = (blocks - 1 - group % blocks) * rows;
  expression_.place(origin_, Problem::only(Problem::batch) | Problem::only(Problem::head), head_);
  key_length_ = read_key_length();
}

Value AttentionBlock::read_key_length() const {
  Point at = origin_;
  const Value length = expression_.evaluate(Problem::key_length, at)[0];
  // A parameter even when it is 1: a cache's capacity should not change the kernel.
  const Value capacity = word_param(problem_.length(Problem::key));
  when(bitcast(length, Type::u32) > capacity,
       [&] { expression_.report(Fault::key_length, length, capacity); });
  return min(at_least_zero(length), capacity);
}

Value AttentionBlock::row_count() const {
  return expression_.extent(Problem::only(Problem::group) | Problem::only(Problem::query));
}

Value AttentionBlock::has_row(Value row) const { return first_row_ + row < row_count(); }
Value AttentionBlock::global_row(Value row) const { return head_ * row_count() + first_row_ + row; }

Value AttentionBlock::query_of(Value row) const {
  return min(first_row_ + row, row_count() - 1) / expression_.size(Problem::group);
}

/// The last key that a causal row sees, as an i32: it may be negative.
Value AttentionBlock::horizon(Value row) const {
  if (!problem_.job.attention.queries_are_newest) return as_signed(query_of(row));
  return as_signed(query_of(row) + key_length_ - expression_.size(Problem::query));
}

Value AttentionBlock::first_key() const {
  const Attention& attention = problem_.job.attention;
  if (!attention.causal || attention.window == 0) return word_constant(0);
  return at_least_zero(horizon(word_constant(0)) - window() + 1);
}

Value AttentionBlock::end_key() const {
  if (!problem_.job.attention.causal) return key_length_;
  return min(key_length_, at_least_zero(horizon(word_constant(rows_ - 1)) + 1));
}

Value AttentionBlock::window() const {
  const int64_t keys = std::min<int64_t>(problem_.job.attention.window, 1 << 30);
  return as_signed(expression_.launcher().shared_param(window_param, keys));
}

Value AttentionBlock::scale() const {
  const double unit = has_binary_scores(problem_) ? std::numbers::log2e : 1;
  const auto bits =
      std::bit_cast<uint32_t>(static_cast<float>(problem_.job.attention.scale * unit));
  return bitcast(expression_.launcher().shared_param(scale_param, bits), Type::f32);
}

Value AttentionBlock::weight(Value score, Value maximum) const {
  const Value difference = score - maximum;
  return exp2(has_binary_scores(problem_) ? difference : difference * std::numbers::log2e);
}

Point AttentionBlock::at_row(Value row, Axis along, uint32_t width) const {
  Point at = expression_.point(Problem::only(along), width);
  at.coordinates = origin_.coordinates;
  at.coordinates[Problem::query] = query_of(row);
  at.coordinates[Problem::group] = (first_row_ + row) % expression_.size(Problem::group);
  return at;
}

Values AttentionBlock::load_query(Value row, Value offset, uint32_t width) const {
  Point at = at_row(row, Problem::size, width);
  at.coordinates[Problem::size] = offset;
  return expression_.evaluate(Problem::queries, at);
}

Values AttentionBlock::load_at_key(int term, Axis along, Value key, Value offset,
                                   uint32_t width) const {
  Point at = expression_.point(Problem::only(along), width);
  at.coordinates = origin_.coordinates;
  at.coordinates[Problem::key] = min(key, max(end_key(), 1) - 1);
  at.coordinates.at(along) = offset;
  return expression_.evaluate(term, at);
}

Values AttentionBlock::load_key(Value key, Value offset, uint32_t width) const {
  return load_at_key(Problem::keys, Problem::size, key, offset, width);
}

Values AttentionBlock::load_value(Value key, Value offset, uint32_t width) const {
  return load_at_key(Problem::values, Problem::value_size, key, offset, width);
}

Value AttentionBlock::score(Value row, Value key, Value product) const {
  const Attention& attention = problem_.job.attention;
  Value scaled = product * scale();
  Value visible = key < key_length_;
  if (attention.causal) {
    const Value age = horizon(row) - as_signed(key);
    visible = visible & (age >= 0);
    if (attention.window > 0) visible = visible & (age < window());
  }
  if (problem_.has_mask()) {
    Point at = at_row(row, Problem::key, 1);
    at.coordinates[Problem::key] = min(key, key_length_ - 1);
    const Value mask = expression_.evaluate(Problem::mask, at)[0];
    if (mask.type == Type::boolean) {
      visible = visible & mask;
    } else {
      scaled = scaled + convert(mask, Type::f32);
    }
  }
  return select(visible, scaled, -std::numeric_limits<float>::infinity());
}

Value AttentionBlock::sees_all(Value first, Value end) const {
  const Attention& attention = problem_.job.attention;
  Value all = (end <= key_length_) & !problem_.has_mask();
  if (!attention.causal) return all;
  all = all & (as_signed(end - 1) <= horizon(word_constant(0)));
  if (attention.window == 0) return all;
  return all & (horizon(word_constant(rows_ - 1)) - as_signed(first) < window());
}

void AttentionBlock::store(Value row, Value offset, const Values& sums, Value total) const {
  when(has_row(row) & (offset < problem_.length(Problem::value_size)), [&] {
    Point at = at_row(row, Problem::value_size, static_cast<uint32_t>(sums.size()));
    at.coordinates[Problem::value_size] = offset;
    const Value inverse = 1 / total;
    Values results;
    for (const Value sum : sums) results.push_back(select(total == 0, 0, sum * inverse));
    expression_.store(problem_.job.stores[0].access, problem_.dtype(), at, results);
  });
}

}  // namespace weft::kernels::gpu
