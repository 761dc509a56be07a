#include "kernels/gpu/reduction.h"

#include <limits>

#include "kernels/gpu/values.h"
#include "lang/bits.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// False for integers and bools.
Value holds_nan(Value x) { return is_float(x.type) ? is_nan(x) : constant(Type::boolean, false); }

Value greater(Value a, Value b) { return a.type == Type::boolean ? a & !b : a > b; }

template <class T>
Value limit_of(Type type, bool highest) {
  return constant(type, highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min());
}

Value extreme(Type type, bool highest) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (type) {
    case Type::boolean: return constant(type, highest);
    case Type::u32: return limit_of<uint32_t>(type, highest);
    case Type::i32: return limit_of<int32_t>(type, highest);
    case Type::i64: return limit_of<int64_t>(type, highest);
    default: return constant(type, highest ? infinity : -infinity);
  }
}

}  // namespace

DType wide_dtype(DType dtype) {
  if (itemsize(dtype) >= 4) return dtype;
  return is_floating(dtype) ? f32 : dtype == i8 ? i32 : u32;
}

Value ranks_above(Value a, Value b) { return (holds_nan(a) | greater(a, b)) & !holds_nan(b); }

Value multiply_add(Value a, Value b, Value sum) {
  a = convert(a, sum.type);
  b = convert(b, sum.type);
  return is_float(sum.type) ? fma(a, b, sum) : sum + a * b;
}

Reduction::Reduction(const Job& job, const Term& term) : op_(term.reduction), dtype_(term.dtype) {
  if (has_position()) dtype_ = job.terms[term.args[0]].dtype;
}

Values Reduction::identity() const {
  const Type type = compute_type(dtype_);
  if (op_ == ReduceOp::sum || op_ == ReduceOp::prod) return {constant(type, op_ == ReduceOp::prod)};
  Values state{extreme(type, op_ == ReduceOp::min || op_ == ReduceOp::argmin)};
  if (has_position()) state.push_back(extreme(Type::u32, true));
  return state;
}

Values Reduction::start(Value element, Value position) const {
  Values state{convert(element, compute_type(dtype_))};
  if (has_position()) state.push_back(position);
  return state;
}

Values Reduction::combine(const Values& a, const Values& b) const {
  if (a[0].type == Type::boolean && !has_position()) {
    return {op_ == ReduceOp::max || op_ == ReduceOp::sum ? a[0] | b[0] : a[0] & b[0]};
  }
  if (op_ == ReduceOp::sum) return {a[0] + b[0]};
  if (op_ == ReduceOp::prod) return {a[0] * b[0]};
  const bool wants_largest = op_ == ReduceOp::max || op_ == ReduceOp::argmax;
  const auto beats = [&](Value x, Value y) {
    return holds_nan(x) | (wants_largest ? greater(x, y) : greater(y, x));
  };
  const Value a_wins = beats(a[0], b[0]);
  if (!has_position()) return {select(a_wins, a[0], b[0])};
  // Equal values both lose, and two NaNs both win: either way the earlier one is kept.
  return select_all(select(a_wins == beats(b[0], a[0]), a[1] < b[1], a_wins), a, b);
}

Value Reduction::result(const Values& state) const {
  if (has_position()) return bitcast(state[1], Type::i32);
  return is_integer(dtype_) ? narrow(state[0], dtype_) : state[0];
}

void Reduction::save(const Span& words, Value first, Value stride, const Values& state) const {
  const Value wide = convert(state[0], compute_type(wide_dtype(dtype_)));
  Values packed = pack(std::span(&wide, 1), wide_dtype(dtype_));
  if (has_position()) packed.push_back(state[1]);
  for (uint32_t i = 0; i < packed.size(); ++i) words.store(first + stride * i, packed[i]);
}

Values Reduction::restore(const Span& words, Value first, Value stride) const {
  Values packed;
  for (uint32_t i = 0; i < state_words(); ++i) packed.push_back(words.load(first + stride * i));
  const size_t value_words = packed.size() - (has_position() ? 1 : 0);
  return start(unpack(std::span(packed).first(value_words), wide_dtype(dtype_))[0], packed.back());
}

}  // namespace weft::kernels::gpu
