#pragma once
// A model's folder, made from one fuzzer input.

#include <map>
#include <string>
#include <string_view>

#include "io/model_files.h"

namespace weft::fuzz {

/// A safetensors file with this header, and as much data as the header asks for.
io::Checkpoint checkpoint_of_header(std::string_view header);
io::Checkpoint checkpoint_of_bytes(std::string bytes);

/// Each file starts with a form feed and a line that names it. One of weights is only its header.
class MemoryFiles final : public io::ModelFiles {
 public:
  explicit MemoryFiles(std::string_view input);

  bool contains(std::string_view name) override { return files_.contains(name); }
  std::string source(std::string_view name) override { return std::string(name); }
  std::string read(std::string_view name) override;
  io::Json json(std::string_view name) override {
    return io::Json::parse(read(name), source(name));
  }
  io::Checkpoint checkpoint(std::string_view name) override {
    return checkpoint_of_header(read(name));
  }
  io::Checkpoint weights() override;

 private:
  std::map<std::string_view, std::string_view> files_;
};

}  // namespace weft::fuzz
