#include "weft/random.h"

#include <chrono>
#include <cmath>
#include <mutex>
#include <numbers>

#include "core/format.h"
#include "core/integer_range.h"
#include "kernels/threefry.h"
#include "ops/nodes.h"
#include "ops/run_time_key.h"
#include "ops/trace.h"

namespace weft::random {
namespace {

using ops::ScalarOp;

std::array<uint32_t, 2> split(uint64_t bits) {
  return {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)};
}

/// Independent arrays of one shape, all from one key.
class Draws {
 public:
  Draws(std::string_view operation, Key key, const Shape& shape, const Device& device)
      : operation_(operation), first_key_(key), places_(ops::iota(operation, shape, device)) {}

  Array words() {
    // Users fold in small numbers, so these keys are not theirs.
    const Key key = drawn_ == 0 ? first_key_ : fold_in(first_key_, (uint64_t{1} << 63) + drawn_);
    ++drawn_;
    const auto [low, high] = split(key.bits);
    const std::array halves{constant(low, u32), constant(high, u32)};
    if (ops::Trace* trace = ops::Trace::current()) trace->note_key_use(key, halves);
    return apply(ScalarOp::random_bits, halves[0], halves[1], places_);
  }

  /// The multiples of 2^-digits in [0, 1), which `dtype` holds exactly.
  Array uniform(DType dtype) {
    if (!is_floating(dtype)) {
      fail<TypeError>("{}: {} is not a float type. For integers, use random::integers.", operation_,
                      dtype);
    }
    const int digits = dtype == bf16 ? 8 : dtype == f16 ? 11 : 24;
    const DType working = ops::working_type(dtype);
    const Array coarse = astype(words() >> (32 - digits), working) * std::ldexp(1.0, -digits);
    return dtype == f64 ? coarse + astype(words() >> 3, f64) * 0x1p-53 : astype(coarse, dtype);
  }

  /// Integers in [0, bound): u32 if the bound is one, else the bits of an i64.
  Array below(uint64_t bound) {
    const DType dtype = bound <= UINT32_MAX ? u32 : i64;
    const Array low = dtype == u32 ? words() : double_words();
    const Array high = dtype == u32 ? words() : double_words();
    return apply(ScalarOp::random_below, constant(static_cast<int64_t>(bound), dtype), low, high);
  }

 private:
  Array double_words() {
    const Array low = words();
    return (astype(words(), i64) << 32) | low;
  }

  Array constant(int64_t value, DType dtype) const {
    return ops::constant(operation_, value, places_.shape(), dtype, places_.device());
  }

  Array apply(ScalarOp op, const Array& a, const Array& b, const Array& c) const {
    return ops::make(operation_, graph::Apply{op}, a.shape(), a.dtype(), {a, b, c});
  }

  std::string_view operation_;
  Key first_key_;
  Array places_;
  uint64_t drawn_ = 0;
};

/// The Gumbel-max trick. The noise is finite, so it cannot lift a logit of -inf.
Array gumbel_max(const Array& logits, const Array& words) {
  // Exponential numbers that are finite and positive, in steps of 2^-32 near 0.
  const Array open = minimum((astype(words, f32) + 0.5) * 0x1p-32, 1 - 0x1p-24);
  return argmax(logits - log(-log1p(-open)), -1);
}

/// The process's own keys. Unless it is seeded, they differ from run to run.
struct Sequence {
  std::mutex mutex;
  Key root =
      key(static_cast<uint64_t>(std::chrono::system_clock::now().time_since_epoch().count()));
  uint64_t drawn = 0;
};

Sequence& sequence() {
  static Sequence instance;
  return instance;
}

}  // namespace

Key key(uint64_t seed) { return {seed}; }

Key fold_in(Key key, uint64_t index) {
  // Arrays use the counters from 0 up, so keys take them from the top down.
  const auto [low, high] = kernels::threefry(split(key.bits), split(~index));
  const Key folded{uint64_t{high} << 32 | low};
  if (ops::Trace* trace = ops::Trace::current()) trace->note_folded_key(key, index, folded);
  return folded;
}

void seed(uint64_t seed) {
  if (is_tracing()) {
    fail<ValueError>("seed: a compiled function would do this only once. Seed before calling it.");
  }
  set_state({.seed = seed});
}

State get_state() {
  Sequence& keys = sequence();
  const std::scoped_lock lock(keys.mutex);
  return {keys.root.bits, keys.drawn};
}

void set_state(State state) {
  if (is_tracing()) {
    fail<ValueError>("set_state: a compiled function would do this only once. Call it outside.");
  }
  Sequence& keys = sequence();
  const std::scoped_lock lock(keys.mutex);
  keys.root = key(state.seed);
  keys.drawn = state.drawn;
}

Key next_key() {
  Sequence& keys = sequence();
  const std::scoped_lock lock(keys.mutex);
  const Key drawn = fold_in(keys.root, keys.drawn++);
  if (ops::Trace* trace = ops::Trace::current()) trace->note_drawn_key(drawn);
  return drawn;
}

Array bits(Key key, const Shape& shape, const Device& device) {
  return Draws("bits", key, shape, device).words();
}

Array uniform(Key key, const Shape& shape, DType dtype, const Device& device) {
  return Draws("uniform", key, shape, device).uniform(dtype);
}

Array normal(Key key, const Shape& shape, DType dtype, const Device& device) {
  // The Box-Muller transform.
  Draws draws("normal", key, shape, device);
  const DType working = is_floating(dtype) ? ops::working_type(dtype) : dtype;
  const Array radius = sqrt(log1p(-draws.uniform(working)) * -2);
  return astype(radius * cos(draws.uniform(working) * (2 * std::numbers::pi)), dtype);
}

Array integers(Key key, int64_t low, int64_t high, const Shape& shape, DType dtype,
               const Device& device) {
  if (is_floating(dtype)) {
    fail<TypeError>("integers: {} is not an integer type. Draw integers, then use astype.", dtype);
  }
  if (low >= high)
    fail<ValueError>("integers: [{}, {}) is empty. high must be above low.", low, high);
  if (!integer_range(dtype).holds(low) || !integer_range(dtype).holds(high - 1)) {
    fail<ValueError>("integers: [{}, {}) does not fit {}. Use a wider type.", low, high, dtype);
  }
  const uint64_t count = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  return ops::affine(Draws("integers", key, shape, device).below(count), low, 1, dtype);
}

Array categorical(Key key, const Array& logits) {
  if (logits.ndim() == 0 || logits.shape().back() == 0) {
    fail<ValueError>("categorical: logits of shape {} have no classes along a last axis.",
                     logits.shape());
  }
  return gumbel_max(logits, Draws("categorical", key, logits.shape(), logits.device()).words());
}

}  // namespace weft::random

namespace weft::ops {

RunTimeKey run_time_key(random::Key key, const Device& device) {
  const auto [low, high] = random::split(key.bits);
  return {full({}, low, u32, device), full({}, high, u32, device)};
}

Array categorical(const RunTimeKey& key, const Array& logits) {
  constexpr std::string_view operation = "categorical";
  const Shape& shape = logits.shape();
  const Array words =
      make(operation, graph::Apply{ScalarOp::random_bits}, shape, u32,
           {broadcast(operation, key[0], shape), broadcast(operation, key[1], shape),
            iota(operation, shape, logits.device())});
  return random::gumbel_max(logits, words);
}

}  // namespace weft::ops
