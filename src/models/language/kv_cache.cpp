#include <algorithm>

#include "core/format.h"
#include "core/rounding.h"
#include "weft/language_model.h"
#include "weft/ops.h"

namespace weft {
namespace {

/// Each new capacity is a new plan and a copy, so the cache grows by whole blocks, and by a quarter
/// once it is long.
int64_t grown_capacity(int64_t capacity, int64_t needed) {
  constexpr int64_t block = 256;
  return round_up(std::max(needed, capacity + capacity / 4), block);
}

}  // namespace

uint64_t KVCache::nbytes() const {
  uint64_t bytes = 0;
  for (const Array& array : arrays_) bytes += array.nbytes();
  return bytes;
}

void KVCache::reserve(int64_t tokens) {
  const ModelInfo& info = model_.info();
  if (tokens > info.context_length) {
    fail<ValueError>("{} tokens do not fit the model's context of {}. Use a shorter text.", tokens,
                     info.context_length);
  }
  if (tokens <= capacity()) return;
  const int64_t target = std::min(grown_capacity(capacity(), tokens), info.context_length);
  const auto room = [&](int64_t length) {
    return zeros({1, info.kv_heads, length, info.head_size}, info.dtype, model_.device());
  };
  if (arrays_.empty()) arrays_.assign(2 * static_cast<size_t>(info.layers), room(0));

  // One array at a time, so that memory never holds the whole cache twice. The last gives the
  // capacity, which therefore stays true if memory runs out on the way.
  for (Array& array : arrays_) {
    const int64_t held = array.shape(2);
    if (held >= target) continue;
    const Array grown = held == 0 ? room(target) : concat({array, room(target - held)}, 2);
    weft::eval(grown);
    array = grown;
  }
}

void KVCache::truncate(int64_t tokens) {
  if (tokens < 0 || tokens > length_) {
    fail<ValueError>("truncate: cannot keep {} tokens of a cache that holds {}.", tokens, length_);
  }
  length_ = tokens;
}

void KVCache::eval(std::vector<Array> results) const {
  results.insert(results.end(), arrays_.begin(), arrays_.end());
  weft::eval(results);
}

}  // namespace weft
