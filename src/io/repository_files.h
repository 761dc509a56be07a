#pragma once

#include <utility>

#include "io/files.h"
#include "io/model_files.h"
#include "weft/hub.h"

namespace weft::io {

class RepositoryFiles final : public ModelFiles {
 public:
  explicit RepositoryFiles(hub::Repository repository) : repository_(std::move(repository)) {}

  bool contains(std::string_view name) override { return repository_.find(name).has_value(); }
  std::string source(std::string_view name) override { return repository_.file(name).string(); }

  std::string read(std::string_view name) override {
    return read_text_file(repository_.file(name));
  }

  Json json(std::string_view name) override { return Json::from_file(repository_.file(name)); }

  Checkpoint checkpoint(std::string_view name) override {
    return Checkpoint(repository_.file(name));
  }

  Checkpoint weights() override { return Checkpoint(repository_.weights()); }

 private:
  hub::Repository repository_;
};

}  // namespace weft::io
