#include <algorithm>
#include <array>

#include "bench/bench.h"
#include "core/format.h"
#include "weft/nn/functional.h"
#include "weft/random.h"

namespace weft::bench {
namespace {

/// The sizes for a GPU are well past its cache. The others keep a run to seconds.
struct Sizes {
  DType dtype;     ///< For the cases that do not name one: what such a device is used with.
  int64_t matrix;  ///< Each side of a matmul.
  int64_t rows, columns;
  int64_t heads, tokens, cached_tokens;
};

constexpr int64_t head_size = 128;

Sizes sizes_for(const Device& device) {
  switch (device.info().kind) {
    case DeviceKind::software_gpu: return {f32, 256, 256, 1024, 4, 128, 1024};
    case DeviceKind::cpu: return {f32, 1024, 8192, 4096, 8, 1024, 32768};
    default: return {f16, 4096, 32768, 4096, 32, 4096, 65536};
  }
}

Inputs random_arrays(std::initializer_list<Shape> shapes, DType dtype, const Device& device) {
  Inputs inputs;
  for (const Shape& shape : shapes) {
    const random::Key key = random::key(inputs.size());
    inputs.push_back(is_floating(dtype) ? random::normal(key, shape, dtype, device)
                                        : random::integers(key, -128, 128, shape, dtype, device));
  }
  return inputs;
}

Inputs words(const Device& device) {
  const Sizes sizes = sizes_for(device);
  return random_arrays({{sizes.rows * sizes.columns}}, f32, device);
}

template <DType dtype>
Inputs two_squares(const Device& device) {
  const Shape square = Shape::filled(2, sizes_for(device).matrix);
  return random_arrays({square, square}, dtype, device);
}

/// A matrix, and `vectors` of the length of its rows.
template <size_t vectors>
Inputs rows_and(const Device& device) {
  const Sizes sizes = sizes_for(device);
  Inputs inputs = random_arrays({{sizes.rows, sizes.columns}, {sizes.columns}, {sizes.columns}},
                                sizes.dtype, device);
  inputs.resize(1 + vectors);
  return inputs;
}

Inputs prompt_heads(const Device& device) {
  const Sizes sizes = sizes_for(device);
  const Shape shape{1, sizes.heads, sizes.tokens, head_size};
  return random_arrays({shape, shape, shape}, sizes.dtype, device);
}

Inputs query_and_cache(const Device& device) {
  const Sizes sizes = sizes_for(device);
  const Shape cache{1, sizes.heads / 4, sizes.cached_tokens, head_size};
  return random_arrays({{1, sizes.heads, 1, head_size}, cache, cache}, sizes.dtype, device);
}

Array product(const Inputs& in) { return matmul(in[0], in[1]); }

template <bool is_causal>
Array attention(const Inputs& in) {
  return nn::scaled_dot_product_attention(in[0], in[1], in[2],
                                          {.is_causal = is_causal, .enable_gqa = true});
}

double matmul_operations(const Inputs& in) {
  return 2.0 * static_cast<double>(in[0].size() * in[1].shape(1));
}

/// Two matmuls, of which a causal mask leaves half.
template <bool is_causal>
double attention_operations(const Inputs& in) {
  return (is_causal ? 2.0 : 4.0) * static_cast<double>(in[0].size() * in[1].shape(2));
}

constexpr std::array cases{
    // Arrays are values, so nothing needs a plain copy. The factor is a run-time value.
    Case{"copy", words, [](const Inputs& in) { return in[0] * 1; }},
    Case{"matmul_f16", two_squares<f16>, product, matmul_operations},
    Case{"matmul_bf16", two_squares<bf16>, product, matmul_operations},
    Case{"matmul_f32", two_squares<f32>, product, matmul_operations},
    Case{"matmul_int8", two_squares<i8>,
         [](const Inputs& in) { return matmul(in[0], matrix_transpose(in[1]), i32); },
         matmul_operations},
    Case{"matvec", rows_and<1>, [](const Inputs& in) { return nn::linear(in[1], in[0]); }},
    Case{"attention_plain", prompt_heads, attention<false>, attention_operations<false>},
    Case{"attention_causal", prompt_heads, attention<true>, attention_operations<true>},
    Case{"attention_decode", query_and_cache, attention<false>},
    Case{"softmax", rows_and<0>, [](const Inputs& in) { return nn::softmax(in[0], -1); }},
    Case{"layer_norm", rows_and<2>,
         [](const Inputs& in) { return nn::layer_norm(in[0], in[1].shape(), in[1], in[2]); }},
    Case{"rms_norm", rows_and<1>,
         [](const Inputs& in) { return nn::rms_norm(in[0], in[1].shape(), in[1], 1e-6); }},
    Case{"gelu", rows_and<0>, [](const Inputs& in) { return nn::gelu(in[0]); }},
    Case{"elementwise", rows_and<2>,
         [](const Inputs& in) { return tanh(in[0] * in[1] + in[2]) * 0.5 + in[0]; }},
};

bool matches(const Case& one, const std::string& name) {
  return one.name == name || one.name.starts_with(name + "_");
}

[[noreturn]] void raise_unknown(const std::string& name) {
  std::vector<std::string> known;
  known.reserve(cases.size());
  for (const Case& one : cases) known.emplace_back(one.name);
  fail<ValueError>("bench: there is no case \"{}\". The cases are {}, and device.", name,
                   join(known));
}

}  // namespace

std::vector<Case> select_cases(std::span<const std::string> names) {
  for (const std::string& name : names) {
    const auto is_named = [&name](const Case& one) { return matches(one, name); };
    if (std::ranges::none_of(cases, is_named)) raise_unknown(name);
  }
  std::vector<Case> selected;
  for (const Case& one : cases) {
    const auto names_it = [&one](const std::string& name) { return matches(one, name); };
    if (names.empty() || std::ranges::any_of(names, names_it)) selected.push_back(one);
  }
  return selected;
}

}  // namespace weft::bench
