#pragma once

#include <map>
#include <memory>
#include <string>

#include "io/model_files.h"
#include "native/bridge.h"

namespace weft::web {

/// Files that JavaScript holds as blobs. Asked for one that it has yet to fetch, it throws, fetches
/// it, and makes the whole call again. So only C++ knows which files a model needs.
class HostFiles final : public io::ModelFiles {
 public:
  /// `methods` is a `FileAccess` of src/models/files.ts.
  explicit HostFiles(Value methods) : methods_(std::move(methods)) {}

  bool contains(std::string_view name) override;
  std::string source(std::string_view name) override;
  std::string read(std::string_view name) override;
  io::Json json(std::string_view name) override;
  io::Checkpoint checkpoint(std::string_view name) override;
  io::Checkpoint weights() override;

  /// The name of one of its checkpoints' files.
  static const std::string& name_of(const io::TensorFile& file);

 private:
  class File;

  Value call(std::string_view method, const Values& arguments) const;
  std::shared_ptr<File> open(std::string_view name);
  [[noreturn]] void fail_missing(std::string_view name) const;

  Value methods_;
  std::map<std::string, io::Json, std::less<>> parsed_;  // so that a second try is quick
};

}  // namespace weft::web
