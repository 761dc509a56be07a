// Scaled dot-product attention.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

enum class Mask : uint8_t { none, boolean, additive, padding };

struct Problem {
  DType dtype = f32;
  int64_t batch = 1;
  int64_t heads = 2;
  int64_t group = 1;  ///< Query heads for each head of keys.
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t size = 64;
  std::optional<int64_t> value_size;
  bool causal = false;
  std::optional<int64_t> window;
  Mask mask = Mask::none;
  std::optional<int64_t> valid;  ///< Keys past these hold NaN.
  bool valid_on_device = false;
  std::optional<double> scale;
  View view = View::dense;
  Speed needs = Speed::simulated;
};

const std::vector<Problem> problems{
    // One query, as in decoding.
    {.keys = 1},
    {.keys = 37, .size = 8},
    {.group = 3, .keys = 70, .size = 20},
    {.dtype = f16, .group = 4, .keys = 256, .causal = true, .valid = 131},
    {.dtype = f16, .group = 4, .keys = 256, .causal = true, .valid = 1},
    {.dtype = bf16, .batch = 2, .keys = 90, .size = 128, .valid = 65, .valid_on_device = true},
    {.keys = 3001},
    {.dtype = f16, .heads = 1, .group = 8, .keys = 2048, .causal = true, .valid = 1500},
    {.keys = 2048, .size = 32, .causal = true, .window = 100, .valid = 1777},
    {.keys = 2048, .size = 32, .causal = true, .valid = 3, .valid_on_device = true},
    {.batch = 2, .keys = 700, .size = 80, .mask = Mask::padding},
    {.dtype = f16, .keys = 50, .size = 256},
    {.keys = 9, .size = 16, .causal = true},
    // A few.
    {.group = 2, .queries = 3, .keys = 300, .causal = true, .valid = 200},
    {.dtype = f64, .queries = 5, .keys = 41, .size = 20, .mask = Mask::additive},
    {.queries = 7, .keys = 33, .size = 7, .value_size = 13, .view = View::stepped},
    {.queries = 4, .keys = 19, .size = 300, .causal = true, .valid = 17},
    {.queries = 6, .keys = 19, .size = 16, .value_size = 300, .mask = Mask::boolean},
    {.queries = 5, .keys = 12, .size = 8, .causal = true, .valid = 3},
    // Many.
    {.batch = 2, .queries = 33, .keys = 45, .size = 8, .scale = 0.9},
    {.queries = 70, .keys = 70, .causal = true},
    {.dtype = f16, .group = 2, .queries = 70, .keys = 70, .causal = true},
    {.dtype = f16, .heads = 1, .queries = 128, .keys = 128, .size = 128},
    {.dtype = bf16, .queries = 40, .keys = 100, .size = 80, .causal = true},
    {.dtype = f16, .queries = 65, .keys = 31, .size = 20, .causal = true, .view = View::offset},
    {.dtype = f16, .heads = 1, .queries = 33, .keys = 40, .size = 256, .mask = Mask::additive},
    {.heads = 1, .queries = 33, .keys = 40, .size = 256},
    {.dtype = f16, .queries = 35, .keys = 67, .value_size = 32, .mask = Mask::boolean},
    {.batch = 2, .group = 2, .queries = 35, .keys = 67, .size = 16, .mask = Mask::boolean},
    {.queries = 35, .keys = 67, .size = 16, .causal = true, .mask = Mask::additive},
    {.queries = 150, .keys = 150, .size = 16, .causal = true, .window = 37},
    {.dtype = f16, .queries = 40, .keys = 256, .causal = true, .window = 50, .valid = 201},
    {.queries = 40, .keys = 128, .size = 32, .causal = true, .valid = 77, .valid_on_device = true},
    {.dtype = f16, .queries = 20, .keys = 50, .size = 32, .view = View::transposed},
    {.dtype = f64, .queries = 34, .keys = 34, .size = 32, .causal = true},
    // Large.
    {.queries = 1024, .keys = 1024, .causal = true, .needs = Speed::native},
    {.dtype = f16,
     .heads = 1,
     .group = 2,
     .queries = 1000,
     .keys = 1024,
     .size = 128,
     .needs = Speed::native},
    {.dtype = f16, .group = 4, .keys = 8192, .causal = true, .valid = 8001, .needs = Speed::native},
};

std::string describe(const Problem& p) {
  constexpr std::array masks{"", " bool mask", " additive mask", " padding mask"};
  return format("attention {} {}x{}x{} heads, {} on {} of size {}{}{}{}{}", p.dtype, p.batch,
                p.heads, p.group, p.queries, p.keys, p.size, p.causal ? " causal" : "",
                p.window ? " window" : "", masks.at(static_cast<size_t>(p.mask)),
                p.valid ? format(" {} valid", *p.valid) : "");
}

Input cache(Trial& t, const Problem& p, int64_t size) {
  Tensor values = t.draw({p.batch, p.heads, p.keys, size}, p.dtype);
  for (int64_t i = 0; i < std::ssize(values.elements); ++i) {
    if (i / size % p.keys >= p.valid.value_or(p.keys)) values.elements[i].value = nan;
  }
  return t.upload(values, p.view);
}

/// Each hides scattered keys. Those with a row for each query also hide all of the second row.
Input mask(Trial& t, const Problem& p) {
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

void check(Trial& t, const Problem& p) {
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

TEST_CASE("attention") {
  Table table(Widths::all);
  for (const Problem& p : problems) table.add(describe(p), p.needs, [=](Trial& t) { check(t, p); });
  table.add("attention without a batch, on huge scores", [](Trial& t) {
    const Input x = t.input({3, 21, 16}, f32, {-30, 30});
    t.expect(nn::scaled_dot_product_attention(x.array, x.array, x.array),
             attention(x.host, x.host, x.host));
  });
  table.add("attention between the views of a model", [](Trial& t) {
    const Input x = t.input({2, 19, 3, 32}, f16);
    const Array heads = swapaxes(x.array, 1, 2);
    const Tensor want = swapaxes(x.host, 1, 2);
    const auto merge = [](const auto& y) { return reshape(swapaxes(y, 1, 2), {2, 19, 96}); };
    t.expect(merge(nn::scaled_dot_product_attention(heads * 4, -heads, heads)),
             merge(attention(want * 4, -want, want)));
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
