#include "models/language/network.h"

#include <array>
#include <string_view>

#include "models/config.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

struct Architecture {
  std::string_view model_type;
  std::unique_ptr<Network> (*make)(const io::Json& config);
};

constexpr std::array<Architecture, 5> architectures{{
    {"gpt2", make_gpt2},
    {"llama", make_llama},
    {"mistral", make_llama},
    {"qwen2", make_llama},
    {"qwen3", make_llama},
}};

}  // namespace

Array Past::still_needed(size_t layer, const Array& x) const {
  return last_only && 2 * (layer + 1) == arrays.size() ? slice(x, 0, -1, {}) : x;
}

Array Past::attend(size_t layer, const Array& query, const Array& key, const Array& value,
                   double scale, std::optional<int64_t> window) const {
  const int64_t tokens = query.shape(2);
  Array& keys = arrays[2 * layer];
  Array& values = arrays[2 * layer + 1];
  keys = update_slice(keys, key, 2, start);
  values = update_slice(values, value, 2, start);
  const Array mixed = nn::scaled_dot_product_attention(
      query, keys, values,
      {.is_causal = true, .scale = scale, .enable_gqa = true, .key_length = end, .window = window});
  return reshape(swapaxes(mixed, 1, 2), {tokens, -1});
}

Array split_heads(const Array& x, int64_t head_size) {
  return swapaxes(reshape(x, {1, x.shape(0), -1, head_size}), 1, 2);
}

std::unique_ptr<Network> make_network(const io::Json& config) {
  const Architecture& architecture = find_architecture(config, architectures);
  refuse_unsupported(config);
  return architecture.make(config);
}

}  // namespace weft::models
