// The lane machine's arithmetic. Highway compiles this file once for each instruction set.

#include <numbers>
#include <type_traits>
#include <utility>

#include "backend/cpu/simd_targets.h"
#include "backend/cpu/steps.h"
#include "backend/cpu/strip_function.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace weft::backend::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using lang::Op;
using lang::Type;
using Bool = int32_t;  // Signed, so that widening it fills the lane.

/// `Function` takes the tag of its result, then the arguments, which all have as many lanes.
template <class Function, class Out, class... In>
struct Lanewise {
  using Widest =
      std::conditional_t<((sizeof(Out) == 8) || ... || (sizeof(In) == 8)), uint64_t, uint32_t>;
  template <class T>
  using Tag = hn::Rebind<T, hn::CappedTag<Widest, lane_multiple>>;

  static HWY_INLINE void apply_to_block(Out* out, const In*... in) {
    const Tag<Out> d;
    HWY_UNROLL(4)
    for (size_t i = 0; i < lane_multiple; i += hn::Lanes(d)) {
      hn::StoreU(Function{}(d, hn::LoadU(Tag<In>(), in + i)...), d, out + i);
    }
  }

  /// Where an argument's next block lies.
  template <class T>
  struct Cursor {
    const T* block;
    size_t step;

    explicit Cursor(LaneView<T> view)
        : block(reinterpret_cast<const T*>(view.data)), step(lane_multiple & view.lane_mask) {}
    const T* take() { return std::exchange(block, block + step); }
  };

  static HWY_INLINE void loop(size_t lanes, Out* out, Cursor<In>... in) {
    for (const Out* end = out + lanes; out != end; out += lane_multiple) {
      apply_to_block(out, in.take()...);
    }
  }

  template <size_t... index>
  static HWY_INLINE void unpack(const Step& step, const Machine& machine,
                                std::index_sequence<index...>) {
    loop(machine.lanes, reinterpret_cast<Out*>(machine.data(step.out)),
         Cursor<In>(machine.view<In>(step.in[index]))...);
  }

  static void run(const Step& step, Machine& machine) {
    unpack(step, machine, std::index_sequence_for<In...>());
  }
};

template <class Out, class... In, class Function>
StepFunction lanewise(Function /*stateless*/) {
  return &Lanewise<Function, Out, In...>::run;
}

// A step that computes `expression` from the vectors `a`, `b` and `c`, with `d` the result's tag.
// It is a macro because each lambda needs the instruction set's attribute.
#define WEFT_UNARY(Out, A, expression) \
  lanewise<Out, A>([]([[maybe_unused]] auto d, auto a) HWY_ATTR { return expression; })
#define WEFT_BINARY(Out, A, B, expression) \
  lanewise<Out, A, B>([]([[maybe_unused]] auto d, auto a, auto b) HWY_ATTR { return expression; })
#define WEFT_TERNARY(T, A, expression)                                     \
  lanewise<T, A, T, T>([]([[maybe_unused]] auto d, auto a, auto b, auto c) \
                           HWY_ATTR { return expression; })

/// Converts between integers: it extends by the source's sign, or drops the upper half.
template <class D, class V>
HWY_INLINE hn::Vec<D> resize(D d, V v) {
  using From = hn::TFromV<V>;
  if constexpr (sizeof(From) == sizeof(hn::TFromD<D>)) {
    return hn::BitCast(d, v);
  } else if constexpr (sizeof(From) < sizeof(hn::TFromD<D>)) {
    return hn::BitCast(d, hn::PromoteTo(hn::Rebind<hwy::MakeWide<From>, D>(), v));
  } else {
    const auto bits = hn::BitCast(hn::Rebind<hwy::MakeUnsigned<From>, D>(), v);
    return hn::BitCast(d, hn::TruncateTo(hn::RebindToUnsigned<D>(), bits));
  }
}

template <class T, class D, class Mask>
HWY_INLINE hn::Vec<D> to_bool(D d, Mask mask) {
  const hn::Rebind<T, D> compared;
  return resize(
      d, hn::BitCast(hn::RebindToUnsigned<decltype(compared)>(), hn::VecFromMask(compared, mask)));
}

template <class D, class V>
HWY_INLINE hn::Vec<D> shift_count(D d, V count) {
  return hn::And(resize(d, count), hn::Set(d, sizeof(hn::TFromD<D>) * 8 - 1));
}

constexpr float exp2_series_term(int power) {
  double term = 1;
  for (int i = 1; i <= power; ++i) term *= std::numbers::ln2 / i;
  return static_cast<float>(term);
}

template <int power, class D>
HWY_INLINE hn::Vec<D> exp2_series(D d, hn::Vec<D> x) {
  constexpr int degree = 7;  // Over [-0.5, 0.5], the terms left out are a tenth of an ulp.
  constexpr float term = exp2_series_term(power);
  if constexpr (power == degree)
    return hn::Set(d, term);
  else
    return hn::MulAdd(exp2_series<power + 1>(d, x), x, hn::Set(d, term));
}

template <class D>
HWY_INLINE hn::Vec<D> exp2(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> integers;
  // Underflow is slow on many processors and masked scores are full of it, so it is not computed.
  const auto vanishes = hn::Lt(x, hn::Set(d, -150.0F));
  const auto overflow = hn::Set(d, 128.0F);
  x = hn::IfThenZeroElse(vanishes, hn::IfThenElse(hn::Gt(x, overflow), overflow, x));

  // Adding 1.5 × 2^23 rounds to an integer, which lands in the low bits.
  const auto shifter = hn::Set(d, 0x1.8p23F);
  const auto shifted = hn::Add(x, shifter);
  const auto exponent = hn::Sub(hn::BitCast(integers, shifted), hn::BitCast(integers, shifter));
  const auto mantissa = exp2_series<0>(d, hn::Sub(x, hn::Sub(shifted, shifter)));

  // Two factors reach the subnormals and infinity, which one cannot.
  const auto half = hn::ShiftRight<1>(exponent);
  const auto bias = hn::Set(integers, 127);
  const auto first = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(half, bias)));
  const auto second = hn::BitCast(d, hn::ShiftLeft<23>(hn::Add(hn::Sub(exponent, half), bias)));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::Mul(mantissa, first), second));
}

template <class D, class V>
HWY_INLINE hn::Vec<D> to_half_bits(D d, V value) {
  const auto half = hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), value);
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<uint16_t, D>(), half));
}

template <class D, class V>
HWY_INLINE hn::Vec<D> from_half_bits(D d, V bits) {
  const auto half = hn::TruncateTo(hn::Rebind<uint16_t, D>(), bits);
  return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), half));
}

/// Sets a mask to `a & b`, or to `a & ~b` for an else, and jumps if that leaves no lane active.
template <bool is_else>
void branch(const Step& step, Machine& machine) {
  const hn::CappedTag<Bool, lane_multiple> d;
  auto* const out = reinterpret_cast<Bool*>(machine.data(step.out));
  const auto within = machine.view<Bool>(step.in[0]);
  const auto condition = machine.view<Bool>(step.in[1]);
  auto any = hn::Zero(d);
  for (size_t lane = 0, lanes = machine.lanes; lane < lanes; lane += hn::Lanes(d)) {
    const auto a = hn::LoadU(d, reinterpret_cast<const Bool*>(within.address(lane)));
    const auto b = hn::LoadU(d, reinterpret_cast<const Bool*>(condition.address(lane)));
    const auto active = is_else ? hn::AndNot(b, a) : hn::And(a, b);
    hn::StoreU(active, d, out + lane);
    any = hn::Or(any, active);
  }
  if (hn::AllTrue(d, hn::Eq(any, hn::Zero(d)))) machine.next = &step + step.literal;
}

/// The operations to which only the width of a lane matters.
template <class T>
StepFunction find_bitwise(Op op) {
  switch (op) {
    case Op::get: return WEFT_UNARY(T, T, a);
    case Op::select: return WEFT_TERNARY(T, Bool, hn::BitwiseIfThenElse(resize(d, a), b, c));
    case Op::bit_and: return WEFT_BINARY(T, T, T, hn::And(a, b));
    case Op::bit_or: return WEFT_BINARY(T, T, T, hn::Or(a, b));
    case Op::bit_xor: return WEFT_BINARY(T, T, T, hn::Xor(a, b));
    case Op::bit_not: return WEFT_UNARY(T, T, hn::Not(a));
    case Op::shl: return WEFT_BINARY(T, T, uint32_t, hn::Shl(a, shift_count(d, b)));
    default: return nullptr;
  }
}

template <class T>
StepFunction find_arithmetic(Op op) {
  switch (op) {
    case Op::add: return WEFT_BINARY(T, T, T, hn::Add(a, b));
    case Op::sub: return WEFT_BINARY(T, T, T, hn::Sub(a, b));
    case Op::mul: return WEFT_BINARY(T, T, T, hn::Mul(a, b));
    case Op::fma: return WEFT_TERNARY(T, T, hn::MulAdd(a, b, c));
    case Op::eq: return WEFT_BINARY(Bool, T, T, to_bool<T>(d, hn::Eq(a, b)));
    case Op::ne: return WEFT_BINARY(Bool, T, T, to_bool<T>(d, hn::Not(hn::Eq(a, b))));
    default: return nullptr;
  }
}

/// `winner`, unless either is a NaN, which then wins.
template <class V>
HWY_INLINE V unless_nan(V a, V b, V winner) {
  if constexpr (hwy::IsFloat<hn::TFromV<V>>())
    return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::NaN(hn::DFromV<V>()), winner);
  else
    return winner;
}

template <class T>
StepFunction find_ordering(Op op) {
  switch (op) {
    case Op::min: return WEFT_BINARY(T, T, T, unless_nan(a, b, hn::Min(a, b)));
    case Op::max: return WEFT_BINARY(T, T, T, unless_nan(a, b, hn::Max(a, b)));
    case Op::lt: return WEFT_BINARY(Bool, T, T, to_bool<T>(d, hn::Lt(a, b)));
    case Op::le: return WEFT_BINARY(Bool, T, T, to_bool<T>(d, hn::Le(a, b)));
    default:
      return find_arithmetic<std::conditional_t<hwy::IsFloat<T>(), T, hwy::MakeUnsigned<T>>>(op);
  }
}

template <class T>
StepFunction find_float(Op op) {
  switch (op) {
    case Op::div: return WEFT_BINARY(T, T, T, hn::Div(a, b));
    case Op::neg: return WEFT_UNARY(T, T, hn::Neg(a));
    case Op::abs: return WEFT_UNARY(T, T, hn::Abs(a));
    // Where Highway emulates these two, it loses the sign of a zero.
    case Op::floor: return WEFT_UNARY(T, T, hn::CopySign(hn::Floor(a), a));
    case Op::round_even: return WEFT_UNARY(T, T, hn::CopySign(hn::Round(a), a));
    case Op::sqrt: return WEFT_UNARY(T, T, hn::Sqrt(a));
    default: return find_ordering<T>(op);
  }
}

template <class T>
StepFunction find_integer(Op op) {
  if constexpr (sizeof(T) == 4) {
    // Highway's division gives some value, and does not trap, where C++'s is undefined.
    if (op == Op::div) return WEFT_BINARY(T, T, T, hn::Div(a, b));
    if (op == Op::rem) return WEFT_BINARY(T, T, T, hn::Mod(a, b));
  }
  if (op == Op::neg) return WEFT_UNARY(T, T, hn::Sub(hn::Zero(d), a));
  if (op == Op::shr) return WEFT_BINARY(T, T, uint32_t, hn::Shr(a, shift_count(d, b)));
  return find_ordering<T>(op);
}

StepFunction find_conversion(Type to, Type from) {
  const auto is = [&](Type result, Type operand) { return to == result && from == operand; };
  if (is(Type::f32, Type::i32)) return WEFT_UNARY(float, int32_t, hn::ConvertTo(d, a));
  if (is(Type::f32, Type::u32)) return WEFT_UNARY(float, uint32_t, hn::ConvertTo(d, a));
  if (is(Type::i32, Type::f32)) return WEFT_UNARY(int32_t, float, hn::ConvertTo(d, a));
  if (is(Type::u32, Type::f32)) return WEFT_UNARY(uint32_t, float, hn::ConvertTo(d, a));
  if (is(Type::f64, Type::f32)) return WEFT_UNARY(double, float, hn::PromoteTo(d, a));
  if (is(Type::f32, Type::f64)) return WEFT_UNARY(float, double, hn::DemoteTo(d, a));
  if (is(Type::i64, Type::i32)) return WEFT_UNARY(int64_t, int32_t, resize(d, a));
  if (is(Type::i64, Type::u32)) return WEFT_UNARY(int64_t, uint32_t, resize(d, a));
  if (is(Type::i32, Type::i64) || is(Type::u32, Type::i64)) {
    return WEFT_UNARY(uint32_t, uint64_t, resize(d, a));
  }
  return nullptr;
}

/// The operations that have one set of types.
StepFunction find_untyped(Op op, bool upper) {
  switch (op) {
    case Op::if_begin: return &branch<false>;
    case Op::if_else: return &branch<true>;
    case Op::exp2: return WEFT_UNARY(float, float, exp2(d, a));
    case Op::mul_high: return WEFT_BINARY(uint32_t, uint32_t, uint32_t, hn::MulHigh(a, b));
    case Op::join:
      return WEFT_BINARY(uint64_t, uint32_t, uint32_t,
                         hn::Or(resize(d, a), hn::ShiftLeft<32>(resize(d, b))));
    case Op::word:
      return upper ? WEFT_UNARY(uint32_t, uint64_t, resize(d, hn::ShiftRight<32>(a)))
                   : WEFT_UNARY(uint32_t, uint64_t, resize(d, a));
#if HWY_TARGET & (HWY_AVX2 | HWY_AVX3 | HWY_ALL_NEON)  // Emulation elsewhere is not exact.
    case Op::pack_halves:
      return WEFT_BINARY(uint32_t, float, float,
                         hn::Or(to_half_bits(d, a), hn::ShiftLeft<16>(to_half_bits(d, b))));
    case Op::unpack_half:
      return upper ? WEFT_UNARY(float, uint32_t, from_half_bits(d, hn::ShiftRight<16>(a)))
                   : WEFT_UNARY(float, uint32_t, from_half_bits(d, a));
#endif
    default: return nullptr;
  }
}

#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY

StepFunction find_step(const Signature& signature) {
  const auto [op, result, operand, literal] = signature;
  if (result >= Type::words4 || operand >= Type::words4) return nullptr;
  if (op == Op::convert) return find_conversion(result, operand);
  if (const StepFunction found = find_untyped(op, literal == 1)) return found;
  const bool wide = result == Type::words2 || lane_bytes(result) == 8;
  if (const StepFunction found = wide ? find_bitwise<uint64_t>(op) : find_bitwise<uint32_t>(op)) {
    return found;
  }
  switch (operand) {
    case Type::boolean:
    case Type::u32: return find_integer<uint32_t>(op);
    case Type::i32: return find_integer<int32_t>(op);
    case Type::i64: return find_integer<int64_t>(op);
    case Type::f32: return find_float<float>(op);
    case Type::f64: return find_float<double>(op);
    default: return nullptr;
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace weft::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::backend::cpu {

HWY_EXPORT(find_step);
HWY_EXPORT(target_name);

const char* simd_target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

StepFunction find_simd_step(const Signature& signature) {
  return HWY_DYNAMIC_DISPATCH(find_step)(signature);
}

}  // namespace weft::backend::cpu
#endif
