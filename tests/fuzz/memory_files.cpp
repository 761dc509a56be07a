#include "memory_files.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "io/contents.h"
#include "weft/error.h"

namespace weft::fuzz {
namespace {

class MemoryTensorFile final : public io::TensorFile {
 public:
  explicit MemoryTensorFile(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string source() const override { return "weights"; }
  uint64_t size() const override { return bytes_.size(); }
  std::span<const std::byte> start(size_t count) override { return mapped(0, count); }
  std::span<const std::byte> mapped(uint64_t offset, uint64_t count) const override {
    return std::as_bytes(std::span(bytes_)).subspan(offset, count);
  }
  void release(uint64_t, uint64_t) const override {}
  bool same_bytes(const io::StoredTensor& own, const io::StoredTensor& other) const override {
    return std::ranges::equal(own.bytes, other.bytes);
  }

 private:
  std::string bytes_;
};

std::shared_ptr<io::TensorFile> file_of_header(std::string_view header) {
  int data_bytes = 0;
  const io::Json tensors = io::Json::parse(header, "header");
  for (const auto& [name, tensor] : tensors.members()) {
    if (name == io::metadata_key) continue;
    for (const io::Json& offset : tensor["data_offsets"].items()) {
      data_bytes = std::max(data_bytes, std::min(offset.as<int>(), 1 << 20));
    }
  }
  std::string bytes;
  for (int i = 0; i < 8; ++i) bytes += static_cast<char>(uint64_t{header.size()} >> (8 * i));
  // Every kind of float reads this byte as a modest number.
  bytes.append(header).append(static_cast<size_t>(data_bytes), '\x3c');
  return std::make_shared<MemoryTensorFile>(std::move(bytes));
}

}  // namespace

io::Checkpoint checkpoint_of_header(std::string_view header) {
  return io::Checkpoint(file_of_header(header));
}

io::Checkpoint checkpoint_of_bytes(std::string bytes) {
  return io::Checkpoint(std::make_shared<MemoryTensorFile>(std::move(bytes)));
}

MemoryFiles::MemoryFiles(std::string_view input) {
  for (size_t start = input.find('\f'); start != std::string_view::npos;) {
    const size_t end = input.find('\f', ++start);
    const std::string_view file = input.substr(start, end - start);
    files_[file.substr(0, file.find('\n'))] = file.substr(file.find('\n') + 1);
    start = end;
  }
}

std::string MemoryFiles::read(std::string_view name) {
  if (!contains(name)) throw IoError("There is no such file.");
  return io::decode_text(files_.at(name), name);
}

io::Checkpoint MemoryFiles::weights() {
  if (contains(io::weights_name)) return checkpoint(io::weights_name);
  return {"shards", json(io::weights_index_name),
          [this](const std::string& shard) { return file_of_header(read(shard)); }};
}

}  // namespace weft::fuzz
