#include <algorithm>

#include "core/format.h"
#include "weft/language_model.h"
#include "weft/ops.h"

namespace weft {
namespace {

/// Each new capacity is a new plan and a copy, so the cache grows by whole blocks, and by a quarter
/// once it is long.
int64_t grown_capacity(int64_t capacity, int64_t needed) {
  constexpr int64_t block = 256;
  return (std::max(needed, capacity + capacity / 4) + block - 1) / block * block;
}

}  // namespace

void KVCache::reserve(int64_t tokens) {
  const ModelInfo& info = model_.info();
  if (tokens > info.context_length) {
    fail<ValueError>("{} tokens do not fit the model's context of {}. Use a shorter text.", tokens,
                     info.context_length);
  }
  if (tokens <= capacity()) return;
  const int64_t target = std::min(grown_capacity(capacity(), tokens), info.context_length);
  const Shape extra{1, info.kv_heads, target - capacity(), info.head_size};

  // Built aside, so that running out of memory leaves the cache as it was.
  std::vector<Array> grown;
  for (size_t index = 0; index < 2 * static_cast<size_t>(info.layers); ++index) {
    Array array = zeros(extra, info.dtype, model_.device());
    if (!arrays_.empty()) array = concat({arrays_[index], array}, 2);
    grown.push_back(std::move(array));
  }
  weft::eval(grown);
  arrays_ = std::move(grown);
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
