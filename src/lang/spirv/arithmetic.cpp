#include <spirv/unified1/GLSL.std.450.h>

#include <bit>

#include "core/format.h"
#include "lang/bits.h"
#include "lang/spirv/emitter.h"

namespace weft::lang::spirv {

using enum spv::Op;

namespace {

/// The instruction for each kind of argument. Zero where there is none.
template <class Code>
struct Variants {
  Code real{};
  Code signed_integer{};
  Code unsigned_integer{};
  Code logical{};

  Code for_type(Type type) const {
    if (is_float(type)) return real;
    if (type == Type::boolean) return logical;
    return type == Type::u32 ? unsigned_integer : signed_integer;
  }
};

Variants<spv::Op> core_instructions(Op op) {
  switch (op) {
    case Op::add: return {OpFAdd, OpIAdd, OpIAdd};
    case Op::sub: return {OpFSub, OpISub, OpISub};
    case Op::mul: return {OpFMul, OpIMul, OpIMul};
    case Op::div: return {OpFDiv, OpSDiv, OpUDiv};
    case Op::neg: return {OpFNegate, OpSNegate, OpSNegate};
    case Op::bit_and: return {OpNop, OpBitwiseAnd, OpBitwiseAnd, OpLogicalAnd};
    case Op::bit_or: return {OpNop, OpBitwiseOr, OpBitwiseOr, OpLogicalOr};
    case Op::bit_xor: return {OpNop, OpBitwiseXor, OpBitwiseXor, OpLogicalNotEqual};
    case Op::bit_not: return {OpNop, OpNot, OpNot, OpLogicalNot};
    case Op::shl: return {OpNop, OpShiftLeftLogical, OpShiftLeftLogical};
    case Op::shr: return {OpNop, OpShiftRightArithmetic, OpShiftRightLogical};
    case Op::eq: return {OpFOrdEqual, OpIEqual, OpIEqual, OpLogicalEqual};
    case Op::ne: return {OpFUnordNotEqual, OpINotEqual, OpINotEqual, OpLogicalNotEqual};
    case Op::lt: return {OpFOrdLessThan, OpSLessThan, OpULessThan};
    case Op::le: return {OpFOrdLessThanEqual, OpSLessThanEqual, OpULessThanEqual};
    default: return {};
  }
}

Variants<GLSLstd450> extended_instructions(Op op) {
  switch (op) {
    case Op::fma: return {GLSLstd450Fma};
    case Op::min: return {GLSLstd450FMin, GLSLstd450SMin, GLSLstd450UMin};
    case Op::max: return {GLSLstd450FMax, GLSLstd450SMax, GLSLstd450UMax};
    case Op::abs: return {GLSLstd450FAbs};
    case Op::floor: return {GLSLstd450Floor};
    case Op::round_even: return {GLSLstd450RoundEven};
    case Op::sqrt: return {GLSLstd450Sqrt};
    case Op::exp2: return {GLSLstd450Exp2};
    default: return {};
  }
}

spv::Op conversion(Type from, Type to) {
  if (is_float(from) && is_float(to)) return OpFConvert;
  if (is_float(from)) return to == Type::u32 ? OpConvertFToU : OpConvertFToS;
  if (is_float(to)) return from == Type::u32 ? OpConvertUToF : OpConvertSToF;
  return from == Type::u32 ? OpUConvert : OpSConvert;
}

}  // namespace

Ref Emitter::arithmetic(const Instruction& instruction) {
  const Op op = instruction.op;
  const Ref type = type_of(instruction.type);
  Type kind = argument_type(instruction, 0);
  if (kind == Type::tile_sum) kind = kernel_.tile.input == i8 ? Type::i32 : Type::f32;

  switch (op) {
    case Op::div:
    case Op::rem:
      if (!is_float(kind)) return divide_integers(instruction);
      break;
    case Op::round_even:
      if (kind == Type::f64) return round_f64(argument(instruction, 0));
      break;
    case Op::mul_high: return multiply_high(instruction);
    case Op::select: return module_.compute(OpSelect, type, arguments(instruction));
    case Op::convert:
    case Op::bitcast: return convert(instruction);
    case Op::join: return join(instruction);
    case Op::word: return word(instruction);
    case Op::pack_halves: return pack_halves(instruction);
    case Op::unpack_half: return unpack_half(instruction);
    default: break;
  }

  if (const spv::Op code = core_instructions(op).for_type(kind); code != OpNop) {
    const Ref result = module_.compute(code, type, arguments(instruction));
    return is_float(instruction.type) ? exact(result) : result;
  }
  if (const GLSLstd450 code = extended_instructions(op).for_type(kind); code != GLSLstd450Bad) {
    const Ref result = module_.extended(code, type, arguments(instruction));
    return op == Op::fma ? exact(result) : result;
  }
  fail<TypeError>("{}: SPIR-V has no {} of {}.", kernel_.name, to_string(op), to_string(kind));
}

/// Forbids the driver to merge the instruction with others.
Ref Emitter::exact(Ref result) {
  module_.decorate(result, {spv::Decoration::NoContraction});
  return result;
}

Ref Emitter::divide_integers(const Instruction& instruction) {
  const Type kind = instruction.type;
  const Ref type = type_of(kind);
  const Ref truth = type_of(Type::boolean);
  const Ref dividend = argument(instruction, 0);
  Ref divisor = argument(instruction, 1);

  // SPIR-V leaves the behaviour of these cases undefined, not only their value: divide by 1 there.
  const auto equals = [&](Ref value, uint64_t bits) {
    return module_.compute(OpIEqual, truth, {value, constant(kind, bits)});
  };
  Ref undefined = equals(divisor, 0);
  if (kind != Type::u32) {
    const uint64_t lowest = uint64_t{1} << (kind == Type::i64 ? 63 : 31);
    const Ref overflows = module_.compute(
        OpLogicalAnd, truth, {equals(dividend, lowest), equals(divisor, ~uint64_t{0})});
    undefined = module_.compute(OpLogicalOr, truth, {undefined, overflows});
  }
  divisor = module_.compute(OpSelect, type, {undefined, constant(kind, 1), divisor});

  const Ref quotient =
      module_.compute(core_instructions(Op::div).for_type(kind), type, {dividend, divisor});
  if (instruction.op == Op::div) return quotient;
  // Vulkan does not define OpSRem for negative arguments.
  return module_.compute(OpISub, type,
                         {dividend, module_.compute(OpIMul, type, {quotient, divisor})});
}

/// Mesa's RoundEven gets halves wrong in f64, so this builds it from Floor. Every step is exact,
/// and an infinity or a NaN fails both comparisons and passes through.
Ref Emitter::round_f64(Ref value) {
  const Ref real = type_of(Type::f64);
  const Ref truth = type_of(Type::boolean);
  const auto number = [&](double x) { return constant(Type::f64, std::bit_cast<uint64_t>(x)); };
  const auto floor = [&](Ref x) { return module_.extended(GLSLstd450Floor, real, {x}); };
  const auto apply = [&](spv::Op op, Ref a, Ref b) {
    return exact(module_.compute(op, real, {a, b}));
  };

  const Ref size = module_.extended(GLSLstd450FAbs, real, {value});
  const Ref below = floor(size);
  const Ref fraction = apply(OpFSub, size, below);
  const Ref halved = apply(OpFMul, below, number(0.5));
  const Ref odd = module_.compute(OpFOrdLessThan, truth, {floor(halved), halved});
  const Ref half = module_.compute(OpFOrdEqual, truth, {fraction, number(0.5)});
  const Ref past_half = module_.compute(OpFOrdLessThan, truth, {number(0.5), fraction});
  const Ref up = module_.compute(OpLogicalOr, truth,
                                 {past_half, module_.compute(OpLogicalAnd, truth, {half, odd})});
  return with_sign_of(module_.compute(OpSelect, real, {up, apply(OpFAdd, below, number(1)), below}),
                      value);
}

/// Of an f64 whose sign bit is clear. It goes through words, which need no 64-bit integers.
Ref Emitter::with_sign_of(Ref size, Ref value) {
  const Ref pair = type_of(Type::words2);
  const Ref sign_bit =
      module_.constant(OpConstantComposite, pair, {module_.uint(0), module_.uint(1U << 31)});
  const Ref sign =
      module_.compute(OpBitwiseAnd, pair, {module_.compute(OpBitcast, pair, {value}), sign_bit});
  const Ref words =
      module_.compute(OpBitwiseOr, pair, {module_.compute(OpBitcast, pair, {size}), sign});
  return module_.compute(OpBitcast, type_of(Type::f64), {words});
}

Ref Emitter::multiply_high(const Instruction& instruction) {
  const Ref uint = module_.uint_type();
  const Ref product = module_.compute(OpUMulExtended, module_.type(OpTypeStruct, {uint, uint}),
                                      arguments(instruction));
  return module_.compute(OpCompositeExtract, uint, {product, 1});
}

Ref Emitter::convert(const Instruction& instruction) {
  const Type from = argument_type(instruction, 0);
  const Ref type = type_of(instruction.type);
  const Ref value = argument(instruction, 0);
  if (type == type_of(from)) return value;
  if (instruction.op == Op::bitcast) return module_.compute(OpBitcast, type, {value});
  const Ref result = module_.compute(conversion(from, instruction.type), type, {value});
  // Drivers would otherwise drop a conversion there and back, with its rounding.
  return is_float(from) || is_float(instruction.type) ? exact(result) : result;
}

Ref Emitter::join(const Instruction& instruction) {
  const Ref type = type_of(instruction.type);
  if (bit_width(instruction.type) != 64) {
    return module_.compute(OpCompositeConstruct, type, arguments(instruction));
  }
  const Ref pair =
      module_.compute(OpCompositeConstruct, type_of(Type::words2), arguments(instruction));
  return module_.compute(OpBitcast, type, {pair});
}

Ref Emitter::word(const Instruction& instruction) {
  Ref words = argument(instruction, 0);
  if (bit_width(argument_type(instruction, 0)) == 64) {
    words = module_.compute(OpBitcast, type_of(Type::words2), {words});
  }
  return module_.compute(OpCompositeExtract, module_.uint_type(), {words, instruction.literal});
}

// Halves go through OpFConvert, because PackHalf2x16 ignores the rounding mode.
Ref Emitter::half_pair_type() {
  module_.require(spv::Capability::Float16);
  return module_.vector_type(module_.float_type(16), 2);
}

Ref Emitter::pack_halves(const Instruction& instruction) {
  const Ref floats = module_.compute(
      OpCompositeConstruct, module_.vector_type(type_of(Type::f32), 2), arguments(instruction));
  const Ref halves = exact(module_.compute(OpFConvert, half_pair_type(), {floats}));
  return module_.compute(OpBitcast, module_.uint_type(), {halves});
}

Ref Emitter::unpack_half(const Instruction& instruction) {
  const Ref halves = module_.compute(OpBitcast, half_pair_type(), {argument(instruction, 0)});
  const Ref half =
      module_.compute(OpCompositeExtract, module_.float_type(16), {halves, instruction.literal});
  return exact(module_.compute(OpFConvert, type_of(Type::f32), {half}));
}

}  // namespace weft::lang::spirv
