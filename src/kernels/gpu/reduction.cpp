#include "kernels/gpu/reduction.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr uint32_t scratch_words = TeamReducer::shared_bytes / 4;
/// Each thread reads this many states in a round through shared memory, at most.
constexpr uint32_t max_fan_in = 16;

bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }

Value is_nan(Value x) {
  if (!is_float(x.type)) return constant(Type::boolean, false);
  return apply(ScalarOp::isnan, std::span(&x, 1), x.type == Type::f32 ? f32 : f64, boolean);
}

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

Value ranks_above(Value a, Value b) { return (is_nan(a) | greater(a, b)) & !is_nan(b); }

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
    return is_nan(x) | (wants_largest ? greater(x, y) : greater(y, x));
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

Value Team::lane() const { return local_index() / stride % size; }

Value Team::number() const {
  const Value high =
      size * stride == group_threads() ? word_constant(0) : local_index() / (size * stride);
  return high * stride + local_index() % stride;
}

/// One round through shared memory. The threads of a `done` team agree already, so one speaks for
/// each; `next` is the team of those that this round combines.
void TeamReducer::exchange(const Reduction& reduction, std::vector<Values>& states, Team done,
                           Team next) {
  if (!scratch_) scratch_ = Span::shared(u32, scratch_words);
  const uint32_t speakers = group_threads() / done.size;
  const uint32_t words = speakers * reduction.state_words();
  const Value slot = done.number();
  const Value first_slot = slot - next.lane() * done.stride;
  for (size_t begin = 0; begin < states.size();) {
    if (used_words_ + words > scratch_words) {
      barrier();
      used_words_ = 0;
    }
    const size_t end =
        std::min<size_t>(states.size(), begin + (scratch_words - used_words_) / words);
    const auto area = [&](size_t i) {
      return used_words_ + static_cast<uint32_t>(i - begin) * words;
    };
    when(done.lane() == 0, [&] {
      for (size_t i = begin; i < end; ++i) {
        reduction.save(*scratch_, slot + area(i), word_constant(speakers), states[i]);
      }
    });
    barrier();
    for (size_t i = begin; i < end; ++i) {
      for (uint32_t member = 0; member < next.size; ++member) {
        const Values other = reduction.restore(
            *scratch_, first_slot + (area(i) + member * done.stride), word_constant(speakers));
        states[i] = member == 0 ? other : reduction.combine(states[i], other);
      }
    }
    used_words_ = area(end);
    begin = end;
  }
}

std::vector<Values> TeamReducer::reduce(const Reduction& reduction, std::vector<Values> states,
                                        Team team) {
  const uint32_t subgroup = features().subgroup_size;
  Team done{1, team.stride};
  if (subgroup > team.stride && group_threads() % subgroup == 0) {
    done.size = std::min(team.size, subgroup / team.stride);
  }
  for (Values& state : states) {
    const bool is_word = state[0].type == Type::f32 || state[0].type == Type::i32;
    // NVIDIA's driver puts a branch around each subgroup sum, so several cannot overlap.
    if (done.size == subgroup && reduction.is_sum() && is_word && states.size() == 1) {
      state[0] = subgroup_add(state[0]);
      continue;
    }
    for (uint32_t distance = 1; distance < done.size; distance *= 2) {
      Values other;
      for (const Value part : state)
        other.push_back(subgroup_shuffle_xor(part, distance * team.stride));
      state = reduction.combine(state, other);
    }
  }
  while (done.size < team.size) {
    const Team next{std::min(max_fan_in, team.size / done.size), done.size * team.stride};
    exchange(reduction, states, done, next);
    done.size *= next.size;
  }
  return states;
}

Values TeamReducer::sum(const Values& values, DType dtype, Team team) {
  std::vector<Values> states;
  for (const Value value : values) states.push_back({value});
  Values totals;
  for (const Values& state : reduce({ReduceOp::sum, dtype}, states, team))
    totals.push_back(state[0]);
  return totals;
}

Variables::Variables(const Values& initial) {
  for (const Value value : initial) variables_.emplace_back(value);
}

Values Variables::get() const {
  Values values;
  for (const Variable& variable : variables_) values.push_back(variable.get());
  return values;
}

void Variables::set(const Values& values) const {
  for (size_t i = 0; i < values.size(); ++i) variables_[i].set(values[i]);
}

Value pick(Value index, const Values& choices) {
  Value chosen = choices[0];
  for (size_t i = 1; i < choices.size(); ++i) chosen = select(index == i, choices[i], chosen);
  return chosen;
}

Values select_all(Value condition, const Values& a, const Values& b) {
  Values chosen;
  for (size_t i = 0; i < a.size(); ++i) chosen.push_back(select(condition, a[i], b[i]));
  return chosen;
}

}  // namespace weft::kernels::gpu
