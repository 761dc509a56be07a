#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "weft/nn/functional.h"

namespace weft::testing {
namespace {

using namespace nn;

constexpr int64_t query_heads = 4;
constexpr int64_t key_heads = 2;
constexpr int64_t cache_length = 48;

Input activations(Trial& t, const LayerSizes& s) { return t.input({1, s.rows, s.width}, s.dtype); }
Input norm_weight(Trial& t, const LayerSizes& s, int64_t size) {
  return t.input({size}, s.dtype, {0.5, 1.5});
}
Input weight(Trial& t, const LayerSizes& s, int64_t outputs) {
  return t.input({outputs, s.width}, s.dtype, {-0.2, 0.2});
}
Input angles(Trial& t, const LayerSizes& s) {
  return t.input({s.rows, s.head_size / 2}, reference::compute_type(s.dtype), {0, 50});
}

/// (1, rows, heads × size) as (1, heads, rows, size).
template <class T>
T split_heads(const T& x, const LayerSizes& s) {
  return swapaxes(reshape(x, {1, s.rows, -1, s.head_size}), 1, 2);
}

void check_norm_into_linear(Trial& t, const LayerSizes& s) {
  const Input x = activations(t, s);
  const Input gain = norm_weight(t, s, s.width);
  const Input shift = t.input({s.width}, s.dtype);
  const Input matrix = weight(t, s, 51);
  t.expect_same([&](const auto& y, const auto& g, const auto& b,
                    const auto& w) { return linear(layer_norm(y, {s.width}, g, b), w); },
                x, gain, shift, matrix);
}

void check_gated_mlp(Trial& t, const LayerSizes& s) {
  const Input x = activations(t, s);
  const Input gain = norm_weight(t, s, s.width);
  const Input gate = weight(t, s, 64);
  const Input up = weight(t, s, 64);
  const Input down = t.input({s.width, 64}, s.dtype, {-0.2, 0.2});
  const auto hidden = [&](const auto& y, const auto& g, const auto& w_gate, const auto& w_up) {
    const auto normed = rms_norm(y, {s.width}, g, 1e-5);
    return silu(linear(normed, w_gate)) * linear(normed, w_up);
  };
  t.expect_same(hidden, x, gain, gate, up);
  t.expect(x.array + linear(hidden(x.array, gain.array, gate.array, up.array), down.array),
           x.host + linear(hidden(x.host, gain.host, gate.host, up.host), down.host));
}

void check_projections_into_cache(Trial& t, const LayerSizes& s) {
  const Input x = activations(t, s);
  const Input gain = norm_weight(t, s, s.width);
  const Input turns = angles(t, s);
  const Array normed = rms_norm(x.array, {s.width}, gain.array, 1e-5);
  const Tensor want_normed = rms_norm(x.host, {s.width}, gain.host, 1e-5);
  const Array rotations = rotary_table(turns.array);

  for (const std::string role : {"queries", "keys", "values"}) {
    const int64_t outputs = (role == "queries" ? query_heads : key_heads) * s.head_size;
    const Input matrix = weight(t, s, outputs);
    const Input bias = t.input({outputs}, s.dtype);
    Array got = split_heads(linear(normed, matrix.array, bias.array), s);
    Tensor want = split_heads(linear(want_normed, matrix.host, bias.host), s);
    if (role != "values") {
      got = rotary_embedding(got, rotations);
      want = rotary_embedding(want, rotary_table(turns.host));
    }
    if (role != "queries") {
      const Input cache = t.input({1, key_heads, cache_length, s.head_size}, s.dtype);
      got = update_slice(cache.array, got, 2, 7);
      want = update_slice(cache.host, want, 2, 7);
    }
    t.expect(got, want, role);
  }
}

void check_head_norm_and_rotary(Trial& t, const LayerSizes& s) {
  const Input x = activations(t, s);
  const Input matrix = weight(t, s, query_heads * s.head_size);
  const Input gain = norm_weight(t, s, s.head_size);
  const Input turns = angles(t, s);
  t.expect_same(
      [&](const auto& y, const auto& w, const auto& g, const auto& a) {
        const auto heads = rms_norm(split_heads(linear(y, w), s), {s.head_size}, g, 1e-6);
        return rotary_embedding(heads, rotary_table(a));
      },
      x, matrix, gain, turns);
}

/// Three steps of attention over a growing cache, from one projection that is cut in three.
void check_cached_steps(Trial& t, const LayerSizes& s) {
  const Input matrix = weight(t, s, 3 * key_heads * s.head_size);
  const Tensor empty =
      tabulate({1, key_heads, 3 * s.rows + 5, s.head_size}, s.dtype, [](int64_t) { return nan; });
  Input keys = t.upload(empty);
  Input values = t.upload(empty);
  const auto part = [&](const auto& all, int64_t index) {
    return slice(split_heads(all, s), 1, index * key_heads, (index + 1) * key_heads);
  };
  for (int64_t start = 0; start < 3 * s.rows; start += s.rows) {
    const Input x = activations(t, s);
    const Tensor want = linear(x.host, matrix.host);
    keys.host = update_slice(keys.host, part(want, 1), 2, start);
    values.host = update_slice(values.host, part(want, 2), 2, start);

    Array got = linear(x.array, matrix.array);
    keys.array = update_slice(keys.array, part(got, 1), 2, start);
    values.array = update_slice(values.array, part(got, 2), 2, start);
    got = scaled_dot_product_attention(part(got, 0), keys.array, values.array,
                                       {.is_causal = true, .key_length = start + s.rows});
    t.expect_now(got,
                 attention(part(want, 0), keys.host, values.host,
                           {.is_causal = true, .key_length = start + s.rows}),
                 weft::format("from position {}", start));
  }
}

}  // namespace

std::vector<Case> decoder_cases(const LayerSizes& s) {
  const std::vector<std::pair<std::string, void (*)(Trial&, const LayerSizes&)>> patterns{
      {"layer_norm into linear", check_norm_into_linear},
      {"gated MLP", check_gated_mlp},
      {"projections into a cache", check_projections_into_cache},
      {"head norm and rotary", check_head_norm_and_rotary},
      {"cached steps", check_cached_steps},
  };
  std::vector<Case> cases;
  cases.reserve(patterns.size());
  for (const auto& pattern : patterns) {
    cases.emplace_back(
        weft::format("{} {} on {} rows of {}", pattern.first, s.dtype, s.rows, s.width),
        [check = pattern.second, s](Trial& t) { check(t, s); });
  }
  return cases;
}

}  // namespace weft::testing
