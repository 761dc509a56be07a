// Steps that are rare, or that have no SIMD instruction on most processors.

#include <limits>
#include <type_traits>
#include <utility>

#include "backend/cpu/steps.h"
#include "core/half.h"

namespace weft::backend::cpu {
namespace {

using lang::Op;
using lang::Type;

template <class Function, class Out, class... In, size_t... index>
void apply(const Step& step, const Machine& machine, std::index_sequence<index...>) {
  const auto out = machine.view<Out>(step.out);
  [&, lanes = machine.lanes](const LaneView<In>... in) {
    for (size_t lane = 0; lane < lanes; ++lane) out.set(lane, Function{}(in[lane]...));
  }(machine.view<In>(step.in[index])...);
}

template <class Out, class... In, class Function>
StepFunction lanewise(Function /*stateless*/) {
  return [](const Step& step, Machine& machine) {
    apply<Function, Out, In...>(step, machine, std::index_sequence_for<In...>());
  };
}

// Inactive lanes hold anything, so no input may be undefined behaviour.
bool can_divide(int64_t a, int64_t b) { return b != 0 && (b != -1 || a != INT64_MIN); }

template <class To, class From>
StepFunction conversion() {
  return lanewise<To, From>([](From value) {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      using Limits = std::numeric_limits<To>;
      if (value >= static_cast<From>(Limits::max())) return Limits::max();
      if (!(value > static_cast<From>(Limits::min()))) return Limits::min();
    }
    return static_cast<To>(value);
  });
}

template <class Float>
StepFunction conversion_from_float(Type to) {
  switch (to) {
    case Type::u32: return conversion<uint32_t, Float>();
    case Type::i32: return conversion<int32_t, Float>();
    case Type::i64: return conversion<int64_t, Float>();
    default: return nullptr;
  }
}

template <class Float>
StepFunction conversion_to_float(Type from) {
  switch (from) {
    case Type::u32: return conversion<Float, uint32_t>();
    case Type::i32: return conversion<Float, int32_t>();
    case Type::i64: return conversion<Float, int64_t>();
    default: return nullptr;
  }
}

StepFunction find_conversion(Type to, Type from) {
  if (from == Type::f32) return conversion_from_float<float>(to);
  if (from == Type::f64) return conversion_from_float<double>(to);
  if (to == Type::f32) return conversion_to_float<float>(from);
  return to == Type::f64 ? conversion_to_float<double>(from) : nullptr;
}

template <int half>
StepFunction unpack_half() {
  return lanewise<float, uint32_t>(
      [](uint32_t a) { return f16_to_float(static_cast<uint16_t>(a >> (16 * half))); });
}

void word_of_four(const Step& step, Machine& machine) {
  const auto out = machine.view<uint32_t>(step.out);
  const auto in = machine.view<Words4>(step.in[0]);
  const size_t offset = step.literal * sizeof(uint32_t);
  for (size_t lane = 0, lanes = machine.lanes; lane < lanes; ++lane) {
    std::memcpy(out.address(lane), in.address(lane) + offset, sizeof(uint32_t));
  }
}

StepFunction find_words4_step(Op op) {
  using Words2 = std::array<uint32_t, 2>;
  switch (op) {
    case Op::word: return word_of_four;
    case Op::get: return lanewise<Words4, Words4>([](Words4 a) { return a; });
    case Op::select:
      return lanewise<Words4, uint32_t, Words4, Words4>(
          [](uint32_t a, Words4 b, Words4 c) { return a != 0 ? b : c; });
    case Op::join:
      return lanewise<Words4, Words2, Words2>(
          [](Words2 a, Words2 b) { return Words4{a[0], a[1], b[0], b[1]}; });
    default: return nullptr;
  }
}

}  // namespace

StepFunction find_scalar_step(const Signature& signature) {
  if (signature.result == Type::words4 || signature.operand == Type::words4) {
    return find_words4_step(signature.op);
  }
  if (signature.op == Op::convert) return find_conversion(signature.result, signature.operand);
  if (signature.op == Op::pack_halves) {
    return lanewise<uint32_t, float, float>(
        [](float a, float b) { return float_to_f16(a) | uint32_t{float_to_f16(b)} << 16; });
  }
  if (signature.op == Op::unpack_half)
    return signature.literal == 0 ? unpack_half<0>() : unpack_half<1>();
  if (signature.op == Op::div && signature.result == Type::i64) {
    return lanewise<int64_t, int64_t, int64_t>(
        [](int64_t a, int64_t b) { return can_divide(a, b) ? a / b : a; });
  }
  if (signature.op == Op::rem && signature.result == Type::i64) {
    return lanewise<int64_t, int64_t, int64_t>(
        [](int64_t a, int64_t b) { return can_divide(a, b) ? a % b : 0; });
  }
  return nullptr;
}

}  // namespace weft::backend::cpu
