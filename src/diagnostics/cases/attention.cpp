#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "weft/nn/functional.h"

namespace weft::testing {
namespace {

std::string describe(const AttentionProblem& p) {
  constexpr std::array masks{"", " bool mask", " additive mask", " padding mask"};
  return weft::format("attention {} {}x{}x{} heads, {} on {} of size {}{}{}{}{}", p.dtype, p.batch,
                      p.heads, p.group, p.queries, p.keys, p.size, p.causal ? " causal" : "",
                      p.window ? " window" : "", masks.at(static_cast<size_t>(p.mask)),
                      p.valid ? weft::format(" {} valid", *p.valid) : "");
}

Input cache(Trial& t, const AttentionProblem& p, int64_t size) {
  Tensor values = t.draw({p.batch, p.heads, p.keys, size}, p.dtype);
  for (int64_t i = 0; i < std::ssize(values.elements); ++i) {
    if (i / size % p.keys >= p.valid.value_or(p.keys)) values.elements[i].value = nan;
  }
  return t.upload(values, p.view);
}

/// Each hides scattered keys. Those with a row for each query also hide all of the second row.
Input mask(Trial& t, const AttentionProblem& p) {
  const auto is_hidden = [&](int64_t i) { return i / p.keys == 1 || t.pick(3) == 0; };
  if (p.mask == Mask::padding) return t.input({p.batch, 1, 1, p.keys}, boolean);
  if (p.mask == Mask::boolean) {
    const Shape shape{p.heads * p.group, p.queries, p.keys};
    return t.upload(tabulate(shape, boolean, [&](int64_t i) { return !is_hidden(i); }));
  }
  return t.upload(tabulate({p.queries, p.keys}, p.dtype, [&](int64_t i) {
    return is_hidden(i) ? -inf : static_cast<double>(t.pick(17) - 8) / 4;
  }));
}

void check(Trial& t, const AttentionProblem& p) {
  // Scores far enough apart that a few keys decide each result.
  const Input query =
      t.input({p.batch, p.heads * p.group, p.queries, p.size}, p.dtype, {-6, 6}, p.view);
  const Input key = cache(t, p, p.size);
  const Input value = cache(t, p, p.value_size.value_or(p.size));
  nn::AttentionOptions options{
      .is_causal = p.causal, .scale = p.scale, .enable_gqa = p.group > 1, .window = p.window};
  reference::Attention meaning{
      .is_causal = p.causal, .scale = p.scale, .key_length = p.valid, .window = p.window};
  if (p.mask != Mask::none) {
    const Input given = mask(t, p);
    options.attn_mask = given.array;
    meaning.mask = given.host;
  }
  if (p.valid) {
    options.key_length =
        p.valid_on_device ? Operand(asarray(std::vector{*p.valid}, t.device())) : Operand(*p.valid);
  }
  t.expect(nn::scaled_dot_product_attention(query.array, key.array, value.array, options),
           attention(query.host, key.host, value.host, meaning));
}

}  // namespace

Case attention_case(const AttentionProblem& problem) {
  return {describe(problem), [=](Trial& t) { check(t, problem); }};
}

}  // namespace weft::testing
