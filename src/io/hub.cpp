#include "weft/hub.h"

#include <algorithm>

#include "core/file_log.h"
#include "core/format.h"
#include "io/ascii.h"
#include "io/files.h"
#include "io/hub_remote.h"
#include "io/safetensors.h"

namespace weft::hub {
namespace {

namespace fs = std::filesystem;

bool is_name_part(std::string_view part) {
  constexpr size_t longest = 96;
  return !part.empty() && part.size() <= longest &&
         std::ranges::all_of(part, io::is_name_character) && io::trim(part, ".-") == part &&
         part.find("--") == std::string_view::npos && part.find("..") == std::string_view::npos;
}

/// "name" or "owner/name", by the hub's rules.
bool is_repository_name(std::string_view model) {
  if (model.ends_with(".git")) return false;
  const size_t slash = model.find('/');
  if (slash == std::string_view::npos) return is_name_part(model);
  return is_name_part(model.substr(0, slash)) && is_name_part(model.substr(slash + 1));
}

}  // namespace

Repository::Repository(std::string_view model, Options options) {
  if (io::is_folder(model)) {
    folder_ = model;
  } else if (io::is_file(model)) {
    fail<IoError>(
        "\"{}\" is a file. Name the folder that holds a model's config.json and safetensors.",
        model);
  } else if (is_repository_name(model)) {
    remote_ = std::make_shared<Remote>(model, std::move(options));
  } else {
    fail<IoError>(
        "Model \"{}\" was not found: there is no such folder, and it is not a Hugging Face name "
        "like \"openai-community/gpt2\".",
        model);
  }
}

std::optional<fs::path> Repository::find(std::string_view name) {
  io::require_inside(name);
  if (!remote_ && !io::has_file(folder_ / name)) return std::nullopt;
  auto path = remote_ ? remote_->find(name) : folder_ / name;
  if (path) FileLog::note(name, *path);
  return path;
}

fs::path Repository::file(std::string_view name) {
  if (const auto path = find(name)) return *path;
  if (remote_ && remote_->distrust_markers()) return file(name);
  if (remote_) remote_->fail_missing(name, io::advice_for_missing(name));
  fail<IoError>("{} has no {}.{}", folder_.string(), name, io::advice_for_missing(name));
}

fs::path Repository::weights() {
  if (!remote_) {
    // Only for the file log: opening the checkpoint says best what a folder lacks.
    if (const auto index = find(io::weights_name) ? std::nullopt : find(io::weights_index_name)) {
      for (const std::string& shard : io::shard_names(io::Json::from_file(*index))) find(shard);
    }
    return folder_;
  }
  if (!find(io::weights_name)) {
    const auto index = find(io::weights_index_name);
    if (!index) {
      if (remote_->distrust_markers()) return weights();
      const std::string either = weft::format("{} or {}", io::weights_name, io::weights_index_name);
      remote_->fail_missing(either, io::advice_for_missing(either));
    }
    for (const std::string& shard : io::shard_names(io::Json::from_file(*index))) file(shard);
  }
  return remote_->folder();
}

fs::path download(std::string_view model, Options options) {
  Repository repository(model, std::move(options));
  repository.file("config.json");
  const bool has_tokenizer = repository.find("tokenizer.json") || repository.find("vocab.txt") ||
                             (repository.find("vocab.json") && repository.find("merges.txt"));
  if (!has_tokenizer) repository.file("tokenizer.json");  // throws, with advice
  for (const char* name : {"generation_config.json", "tokenizer_config.json", "added_tokens.json",
                           "special_tokens_map.json", "chat_template.jinja"}) {
    repository.find(name);
  }
  return repository.weights();
}

}  // namespace weft::hub
