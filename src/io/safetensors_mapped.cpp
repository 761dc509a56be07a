// Checkpoints on a disk.

#include <cstring>

#include "core/format.h"
#include "io/files.h"
#include "io/safetensors.h"

namespace weft::io {
namespace {

namespace fs = std::filesystem;

class MappedTensorFile final : public TensorFile {
 public:
  explicit MappedTensorFile(const fs::path& path) : path_(path), file_(map_contents(path)) {}

  std::string source() const override { return path_.string(); }
  uint64_t size() const override { return file_.bytes().size(); }
  std::span<const std::byte> start(size_t count) override { return mapped(0, count); }

  std::span<const std::byte> mapped(uint64_t offset, uint64_t count) const override {
    return file_.bytes().subspan(offset, count);
  }

  void release(uint64_t offset, uint64_t count) const override {
    file_.release(mapped(offset, count));
  }

  bool same_bytes(const StoredTensor& own, const StoredTensor& other) const override {
    const bool same = std::memcmp(own.bytes.data(), other.bytes.data(), own.bytes.size()) == 0;
    file_.release(own.bytes);
    return same;
  }

 private:
  fs::path path_;
  os::MappedFile file_;
};

[[noreturn]] void fail_without_weights(const fs::path& folder) {
  std::error_code ignored;
  for (const auto& item : fs::directory_iterator(folder, ignored)) {
    const fs::path name = item.path().filename();
    if (name.extension() == ".safetensors" && name.string().starts_with("model-")) {
      fail<IoError>("{} has shards such as {}, but not their {}. Download it too.", folder.string(),
                    name.string(), weights_index_name);
    }
    if (name.extension() == ".gguf" || name.string().starts_with("pytorch_model")) {
      fail<IoError>(
          "{} has {}, but Weft reads only safetensors. Use the model's safetensors release, or "
          "convert it with transformers' save_pretrained.",
          folder.string(), name.string());
    }
  }
  fail<IoError>("{} has no weights: neither {} nor {}.", folder.string(), weights_name,
                weights_index_name);
}

Checkpoint map_checkpoint(const fs::path& path) {
  if (!is_folder(path)) return Checkpoint(std::make_shared<MappedTensorFile>(path));
  if (has_file(path / weights_name)) return map_checkpoint(path / weights_name);
  if (!has_file(path / weights_index_name)) fail_without_weights(path);
  return {path.string(), Json::from_file(path / weights_index_name), [&](const std::string& shard) {
            return has_file(path / shard) ? std::make_shared<MappedTensorFile>(path / shard)
                                          : nullptr;
          }};
}

}  // namespace

Checkpoint::Checkpoint(const fs::path& path) : Checkpoint(map_checkpoint(path)) {}

}  // namespace weft::io
