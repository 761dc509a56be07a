#include "kernels/gpu/coded_run.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// A code is this many times the subnormal f16 with its bits.
constexpr float subnormal_steps = 0x1p24;

/// The two halves of a word, each a whole number below 256, over `subnormal_steps`.
Values code_pair(Value word) {
  if (features().half_packing) return unpack({&word, 1}, f16);
  return {convert(word & 0xffff, Type::f32) * (1 / subnormal_steps),
          convert(word >> 16, Type::f32) * (1 / subnormal_steps)};
}

/// The sum of the input times the bits of each byte that `mask` keeps, over `subnormal_steps`.
Value masked_products(const Values& words, uint32_t mask, std::span<const Value> input) {
  Value sum = constant(Type::f32, 0);
  for (size_t word = 0; word < words.size(); ++word) {
    for (size_t byte = 0; byte < 2; ++byte) {
      const Values codes = code_pair((words[word] >> (8 * byte)) & (mask << 16 | mask));
      sum = fma(input[4 * word + byte], codes[0], sum);
      sum = fma(input[4 * word + byte + 2], codes[1], sum);
    }
  }
  return sum;
}

}  // namespace

Value sum_in_pairs(std::span<const Value> values) {
  const size_t half = values.size() / 2;
  return half == 0 ? values[0]
                   : sum_in_pairs(values.first(half)) + sum_in_pairs(values.subspan(half));
}

CodedRun::CodedRun(const Expression& expression, const QuantizedWeights& weights, Point& at)
    : words_(pack(expression.evaluate(weights.codes, at), u8)),
      scale_and_offset_(expression.evaluate(weights.scales, at)[0]) {}

Value CodedRun::add_products(const Input& input, Value sum) const {
  const bool has_nibbles = input.values.size() > bytes;
  Value products = masked_products(words_, has_nibbles ? 0x0f : 0xff, input.values);
  if (has_nibbles) {
    const Value high = masked_products(words_, 0xf0, std::span(input.values).subspan(bytes));
    products = fma(high, 1.0 / 16, products);
  }
  const Values line = unpack({&scale_and_offset_, 1}, f16);
  return fma(products * subnormal_steps, line[0], fma(input.sum, line[1], sum));
}

}  // namespace weft::kernels::gpu
