#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace weft::backend::vulkan {

/// A folder of compiled kernels, one file each, so that threads and processes share it with no
/// lock. It never throws: a file that is damaged or cannot be written is a miss.
class DiskCache {
 public:
  /// Deletes the oldest files if they take more than `max_bytes`.
  explicit DiskCache(std::filesystem::path folder, uint64_t max_bytes = uint64_t{256} << 20);

  /// Empty on a miss.
  std::vector<std::byte> load(uint64_t key) const;
  void store(uint64_t key, std::span<const std::byte> payload) const;

 private:
  std::filesystem::path path_of(uint64_t key) const;
  void prune(uint64_t max_bytes) const;

  std::filesystem::path folder_;
};

}  // namespace weft::backend::vulkan
