#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os.h"
#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft::io {

inline constexpr std::string_view weights_name = "model.safetensors";
inline constexpr std::string_view weights_index_name = "model.safetensors.index.json";
inline constexpr std::string_view metadata_key = "__metadata__";

/// "F32", "BOOL" and so on.
std::string_view stored_type_name(DType dtype);

/// A row-major tensor in a mapped file. `bytes` may be unaligned and lives as long as its
/// checkpoint.
struct StoredTensor {
  DType dtype;
  Shape shape;
  std::span<const std::byte> bytes;
};

/// Memory-mapped safetensors. Opening checks every header; each fault is an IoError.
class Checkpoint {
 public:
  /// `path` is a .safetensors file, or a folder with model.safetensors or its sharded index.
  explicit Checkpoint(const std::filesystem::path& path);

  bool contains(std::string_view name) const { return entries_.contains(name); }

  /// Sorted.
  std::vector<std::string> names() const;

  /// Fails when the tensor is missing or has a type that Weft lacks.
  StoredTensor tensor(std::string_view name) const;

  /// The entries of the headers' metadata that are text, as the format wants all of them.
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  /// The size of all tensors as stored.
  uint64_t total_bytes() const;

  /// Gives a tensor's pages back to the system, as after an upload. It can still be read.
  void release(std::string_view name) const;

 private:
  struct Entry {
    std::string type;
    Shape shape;
    std::span<const std::byte> bytes;
    size_t file;
  };

  void add_file(const std::filesystem::path& path);
  void add_shards(const std::filesystem::path& index_path);
  const Entry& entry(std::string_view name) const;

  std::filesystem::path path_;
  std::vector<os::MappedFile> files_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, std::string> metadata_;
};

/// The distinct files that an index lists, relative to its folder and never outside it.
std::vector<std::string> shard_names(const std::filesystem::path& index_path);

}  // namespace weft::io
