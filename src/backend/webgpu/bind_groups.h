#pragma once

#include <mutex>
#include <unordered_map>

#include "backend/webgpu/gpu.h"

namespace weft::backend::webgpu {

/// A bounded cache of bind groups, by the addresses of the objects that they were made from. A
/// group keeps its buffers alive, so each of those objects calls `forget` as it dies. Thread-safe.
class BindGroups {
 public:
  using Parts = std::vector<const void*>;

  /// Null if absent.
  BindGroup find(const Parts& parts);
  void insert(const Parts& parts, BindGroup group);
  void forget(const void* part);
  void clear();

 private:
  struct Hash {
    size_t operator()(const Parts& parts) const;
  };
  struct Entry {
    BindGroup group;
    uint64_t last_use = 0;
  };

  std::mutex mutex_;
  std::unordered_map<Parts, Entry, Hash> entries_;
  uint64_t uses_ = 0;
};

}  // namespace weft::backend::webgpu
