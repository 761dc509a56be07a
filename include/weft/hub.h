#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weft::hub {

struct Progress {
  std::string_view file;
  uint64_t done = 0;   ///< Bytes on disk, those of an earlier, interrupted download included.
  uint64_t total = 0;  ///< 0 while it is unknown.
};

struct Options {
  /// A branch, tag or commit. A local folder has none.
  std::string revision = "main";

  /// Called often as a file downloads, also while it stalls, and last with `done == total`.
  /// A cached file causes no call.
  /// Returning false throws `Cancelled`; a later download resumes where this one stopped.
  std::function<bool(const Progress&)> on_progress = {};
};

/// A model's files: a local folder, or one commit of a Hugging Face repository in the cache that
/// Python's huggingface_hub also uses. Each method downloads only what it names, so a config can be
/// checked before the weights are fetched. Faults are thrown as `IoError`.
class Repository {
 public:
  /// `model` is a folder if one of that name exists, and otherwise a name such as
  /// "openai-community/gpt2". Nothing is downloaded yet.
  explicit Repository(std::string_view model, Options options = {});

  /// The local path of a file that must exist, such as "config.json".
  std::filesystem::path file(std::string_view name);

  /// As `file`, but nothing when the model has no such file.
  std::optional<std::filesystem::path> find(std::string_view name);

  /// Fetches the safetensors, every shard included, and returns their folder.
  std::filesystem::path weights();

 private:
  class Remote;
  std::filesystem::path folder_;
  std::shared_ptr<Remote> remote_;
};

/// Fetches a model's configs, tokenizer and weights, and returns their folder.
std::filesystem::path download(std::string_view model, Options options = {});

}  // namespace weft::hub
