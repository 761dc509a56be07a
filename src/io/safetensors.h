#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "weft/dtype.h"
#include "weft/shape.h"

namespace weft::io {

inline constexpr std::string_view weights_name = "model.safetensors";
inline constexpr std::string_view weights_index_name = "model.safetensors.index.json";
inline constexpr std::string_view metadata_key = "__metadata__";

/// "F32", "BOOL" and so on.
std::string_view stored_type_name(DType dtype);

class TensorFile;

/// A row-major tensor in a file. It lives as long as its checkpoint.
struct StoredTensor {
  DType dtype;
  Shape shape;
  std::span<const std::byte> bytes;  ///< Perhaps unaligned. Empty unless the file is mapped.
  const TensorFile* file = nullptr;
  uint64_t offset = 0;  ///< In the file.

  uint64_t nbytes() const { return static_cast<uint64_t>(shape.elements()) * itemsize(dtype); }
};

/// A safetensors file. It is mapped, or else, as in a browser, only its header is in memory.
class TensorFile {
 public:
  virtual ~TensorFile() = default;

  /// What errors call it.
  virtual std::string source() const = 0;
  virtual uint64_t size() const = 0;
  /// Its first `count` bytes, which it has.
  virtual std::span<const std::byte> start(size_t count) = 0;
  /// Empty unless it is mapped.
  virtual std::span<const std::byte> mapped(uint64_t offset, uint64_t count) const = 0;
  /// Hints that these bytes will not be read again.
  virtual void release(uint64_t offset, uint64_t count) const = 0;
  /// Compares one of its tensors with another of the same checkpoint, and of the same size.
  virtual bool same_bytes(const StoredTensor& own, const StoredTensor& other) const = 0;
};

/// Safetensors. Opening checks every header; each fault is an IoError.
class Checkpoint {
 public:
  /// Maps `path`: a .safetensors file, or a folder with model.safetensors or its sharded index.
  explicit Checkpoint(const std::filesystem::path& path);
  explicit Checkpoint(std::shared_ptr<TensorFile> file);
  /// The shards that `index` lists, which errors call `source`. `open` gives null for a missing
  /// one.
  Checkpoint(std::string source, const Json& index,
             const std::function<std::shared_ptr<TensorFile>(const std::string& name)>& open);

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
    const TensorFile* file;
    uint64_t offset;
    uint64_t size;
  };

  void add_file(std::shared_ptr<TensorFile> file);
  const Entry& entry(std::string_view name) const;

  std::string source_;
  std::vector<std::shared_ptr<TensorFile>> files_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::map<std::string, std::string> metadata_;
};

/// The distinct files that an index lists, relative to its folder and never outside it.
std::vector<std::string> shard_names(const Json& index);

}  // namespace weft::io
