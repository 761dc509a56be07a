#pragma once

#include <list>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft {

/// A map that forgets its least recently used entries once their weights pass a bound.
template <class Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  /// Null if absent. Valid until the next `insert`.
  Value* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// `key` must be absent.
  void insert(std::string key, Value value, size_t weight = 1) {
    // It joins the others last, so that running out of memory leaves no half of it behind.
    std::list<Entry> made;
    made.push_front({std::move(key), std::move(value), weight});
    index_.emplace(made.front().key, made.begin());
    entries_.splice(entries_.begin(), made);
    weight_ += weight;
    while (weight_ > capacity_ && entries_.size() > 1) {
      weight_ -= entries_.back().weight;
      index_.erase(entries_.back().key);
      entries_.pop_back();
    }
  }

  void clear() {
    index_.clear();
    entries_.clear();
    weight_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    Value value;
    size_t weight;
  };

  std::list<Entry> entries_;
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> index_;
  size_t capacity_;
  size_t weight_ = 0;
};

}  // namespace weft
