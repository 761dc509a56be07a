// WGSL lets a compiler reassociate floats and assume that there is no NaN, infinity or -0, which
// the IR forbids. So a float passes through `opaque` on its way from one operation to the next, at
// the price of one integer instruction, and signs and NaNs are told by their bits.

#include <bit>
#include <cmath>

#include "core/format.h"
#include "lang/wgsl/emitter.h"

namespace weft::lang::wgsl {
namespace {

constexpr std::string_view library = R"(
fn opaque(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) ^ zero()); }
fn apart(x: f32) -> f32 { return bitcast<f32>(bitcast<u32>(x) | zero()); }
fn magnitude(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }
fn ordered(a: f32, b: f32) -> bool { return max(magnitude(a), magnitude(b)) <= 0x7f800000u; }
fn mul_high(a: u32, b: u32) -> u32 {
  let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}
)";

/// Empty for an operation that is no infix operator.
std::string_view symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::sub: return "-";
    case Op::mul: return "*";
    case Op::div: return "/";
    case Op::rem: return "%";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::shl: return "<<";
    case Op::shr: return ">>";
    case Op::eq: return "==";
    case Op::ne: return "!=";
    case Op::lt: return "<";
    case Op::le: return "<=";
    default: return {};
  }
}

std::string infix(std::string_view a, Op op, std::string_view b) {
  return weft::format("({} {} {})", a, symbol(op), b);
}

bool is_normal_real(const Instruction& instruction) {
  return instruction.op == Op::constant &&
         std::isnormal(std::bit_cast<float>(static_cast<uint32_t>(instruction.literal)));
}

std::string param(uint64_t word) { return weft::format("params[{}][{}]", word / 4, word % 4); }

}  // namespace

std::string Emitter::functions() const {
  return weft::format("\nfn zero() -> u32 {{ return {}; }}{}", param(kernel_.param_count), library);
}

std::string Emitter::expression(const Instruction& instruction) const {
  const Type type = instruction.type;
  if (type == Type::i64 || type == Type::f64 || instruction.op >= Op::tile_zero) {
    unsupported(instruction);
  }
  const std::string a = name(instruction.args[0]);
  const std::string b = name(instruction.args[1]);
  const uint64_t literal = instruction.literal;
  switch (instruction.op) {
    case Op::constant: return constant(instruction);
    case Op::param: return param(literal);
    case Op::local_index: return "local_index";
    case Op::group_index: return weft::format("group[{}]", literal);
    case Op::min:
    case Op::max:
    case Op::mul_high: return weft::format("{}({}, {})", to_string(instruction.op), a, b);
    case Op::select: return weft::format("select({}, {}, {})", name(instruction.args[2]), b, a);
    case Op::bitcast: return weft::format("bitcast<{}>({})", to_string(type), a);
    case Op::join: return weft::format("vec{}<u32>({}, {})", type == Type::words2 ? 2 : 4, a, b);
    case Op::word: return weft::format("{}[{}]", a, literal);
    case Op::unpack_half: return weft::format("unpack2x16float({})[{}]", a, literal);
    case Op::load: return load(instruction);
    case Op::get: return name(instruction.args[0]);
    case Op::subgroup_add: return weft::format("subgroupAdd({})", a);
    case Op::subgroup_shuffle_xor: return weft::format("subgroupShuffleXor({}, {}u)", a, literal);
    case Op::argument:
    case Op::pack_halves: unsupported(instruction);
    default: break;
  }
  return kernel_.code[instruction.args[0]].type == Type::f32 ? real_operation(instruction)
                                                             : integer_operation(instruction);
}

std::string Emitter::constant(const Instruction& instruction) const {
  const auto bits = static_cast<uint32_t>(instruction.literal);
  if (instruction.type == Type::boolean) return bits != 0 ? "true" : "false";
  if (instruction.type == Type::u32) return weft::format("{}u", bits);
  if (instruction.type == Type::i32) return weft::format("i32({})", static_cast<int32_t>(bits));
  if (instruction.type != Type::f32) unsupported(instruction);
  if (is_normal_real(instruction)) return weft::format("{:a}f", std::bit_cast<float>(bits));
  // Compilers reject a known infinity or NaN, flush a subnormal, and fold `x * 0` and `x + 0`.
  // Without the shift, `opaque` would cancel the disguise of a constant that a select has picked.
  return weft::format("bitcast<f32>({:#x}u ^ (zero() >> 1u))", bits);
}

std::string Emitter::integer_operation(const Instruction& instruction) const {
  const Op op = instruction.op;
  const Type type = instruction.type;
  const std::string a = name(instruction.args[0]);
  const std::string b = name(instruction.args[1]);
  if (op == Op::convert) {
    // Compilers would drop a conversion there and back, and with it the loss of a zero's sign.
    const Type from = kernel_.code[instruction.args[0]].type;
    return weft::format("f32({} ^ {}(zero()))", a, to_string(from));
  }
  if (op == Op::neg) return weft::format("{}(0) - {}", to_string(type), a);
  if (op == Op::bit_not) return (type == Type::boolean ? "!" : "~") + a;
  if (op == Op::bit_xor && type == Type::boolean) return infix(a, Op::ne, b);
  // naga hands `%` to Vulkan, which does not define it for negative numbers.
  if (op == Op::rem && type == Type::i32) return weft::format("{0} - {0} / {1} * {1}", a, b);
  return infix(a, op, b);
}

std::string Emitter::real_operation(const Instruction& instruction) const {
  const auto [first, second, third] = instruction.args;
  const std::string a = name(first);
  const std::string b = name(second);
  switch (instruction.op) {
    case Op::neg: return weft::format("bitcast<f32>(bitcast<u32>({}) ^ 0x80000000u)", a);
    case Op::abs: return weft::format("bitcast<f32>(magnitude({}))", a);
    case Op::convert:
      return weft::format("{}({})", to_string(instruction.type), real_operand(first));
    case Op::round_even: return weft::format("round({})", a);
    case Op::floor:
    case Op::sqrt:
    case Op::exp2: return weft::format("{}({})", to_string(instruction.op), real_operand(first));
    case Op::fma:
      return weft::format("fma({}, {}, {})", real_operand(first), real_operand(second),
                          is_running_sum(third) ? name(third) : real_operand(third));
    case Op::ne: return weft::format("!(ordered({0}, {1}) & ({0} == {1}))", a, b);
    case Op::eq:
    case Op::lt:
    case Op::le:
      return weft::format("ordered({}, {}) & {}", a, b,
                          infix(real_operand(first), instruction.op, real_operand(second)));
    case Op::sub:
    case Op::div:
      // Compilers fold `x - x` and `x / x`, so the two sides must not look alike.
      if (is_normal_real(kernel_.code[first]) || is_normal_real(kernel_.code[second])) break;
      return infix(real_operand(first), instruction.op, weft::format("apart({})", b));
    default: break;
  }
  return infix(real_operand(first), instruction.op, real_operand(second));
}

std::string Emitter::real_operand(Id id) const {
  const Op op = kernel_.code[id].op;
  const bool has_no_history = op == Op::constant || op == Op::bitcast || op == Op::unpack_half;
  return has_no_history ? name(id) : weft::format("opaque({})", name(id));
}

/// A sum of products that starts from a variable or a constant. These are the inner loops of matrix
/// products, which need full speed and no particular order.
bool Emitter::is_running_sum(Id id) const {
  while (kernel_.code[id].op == Op::fma) id = kernel_.code[id].args[2];
  return kernel_.code[id].op == Op::get || kernel_.code[id].op == Op::constant;
}

}  // namespace weft::lang::wgsl
