#include "native/models/files.h"

#include <algorithm>

#include "core/format.h"
#include "io/contents.h"
#include "native/models/host.h"

namespace weft::web {

class HostFiles::File final : public io::TensorFile {
 public:
  File(HostFiles& files, std::string_view name)
      : files_(files), name_(name), size_(files.call("size", Values(1, name_)).as<int64_t>()) {}

  const std::string& name() const { return name_; }
  std::string source() const override { return files_.source(name_); }
  uint64_t size() const override { return size_; }

  std::span<const std::byte> start(size_t count) override {
    start_ = files_.call("start", {name_, count});
    return bytes_of(start_);
  }

  std::span<const std::byte> mapped(uint64_t, uint64_t) const override { return {}; }
  void release(uint64_t, uint64_t) const override {}

  bool same_bytes(const io::StoredTensor& own, const io::StoredTensor& other) const override {
    return files_
        .call("same", {name_, own.offset, name_of(*other.file), other.offset, own.nbytes()})
        .as<bool>();
  }

 private:
  HostFiles& files_;
  std::string name_;
  uint64_t size_;
  Value start_;
};

const std::string& HostFiles::name_of(const io::TensorFile& file) {
  return dynamic_cast<const File&>(file).name();
}

Value HostFiles::call(std::string_view method, const Values& arguments) const {
  return call_js(field(methods_, method), arguments);
}

bool HostFiles::contains(std::string_view name) {
  io::require_inside(name);
  return !call("size", Values(1, std::string(name))).empty();
}

std::string HostFiles::source(std::string_view name) {
  return call("source", Values(1, std::string(name))).as<std::string>();
}

void HostFiles::fail_missing(std::string_view name) const {
  fail<IoError>("{} has no {}.{}", field(methods_, "label").as<std::string>(), name,
                io::advice_for_missing(name));
}

std::shared_ptr<HostFiles::File> HostFiles::open(std::string_view name) {
  constexpr uint64_t telling_bytes = 64;
  if (!contains(name)) fail_missing(name);
  auto file = std::make_shared<File>(*this, name);
  io::require_contents(io::as_text(file->start(std::min(file->size(), telling_bytes))),
                       source(name));
  return file;
}

std::string HostFiles::read(std::string_view name) {
  const auto file = open(name);
  io::check_text_size(file->size(), source(name));
  return io::decode_text(io::as_text(file->start(file->size())), source(name));
}

io::Json HostFiles::json(std::string_view name) {
  if (const auto known = parsed_.find(name); known != parsed_.end()) return known->second;
  return parsed_.emplace(name, io::Json::parse(read(name), source(name))).first->second;
}

io::Checkpoint HostFiles::checkpoint(std::string_view name) { return io::Checkpoint(open(name)); }

io::Checkpoint HostFiles::weights() {
  if (contains(io::weights_name)) return checkpoint(io::weights_name);
  if (!contains(io::weights_index_name)) {
    fail_missing(weft::format("{} or {}", io::weights_name, io::weights_index_name));
  }
  return {field(methods_, "label").as<std::string>(), json(io::weights_index_name),
          [this](const std::string& shard) { return contains(shard) ? open(shard) : nullptr; }};
}

}  // namespace weft::web
