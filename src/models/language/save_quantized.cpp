#include <random>

#include "core/atomic_file.h"
#include "core/format.h"
#include "io/files.h"
#include "models/language/network.h"
#include "models/quantized_file.h"
#include "models/uploading.h"
#include "weft/quantize.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

/// A folder that is filled under another name, and removed unless it is committed.
class DraftFolder {
 public:
  explicit DraftFolder(const fs::path& target) {
    if (target.empty())
      fail<ValueError>("quantize: the folder's name is empty. Give a new folder.");
    std::error_code error;
    target_ = fs::weakly_canonical(fs::absolute(target, error), error);
    if (!target_.has_filename()) target_ = target_.parent_path();
    if (fs::exists(target_, error) && !(io::is_folder(target_) && fs::is_empty(target_, error))) {
      fail<IoError>("quantize: {} is there already. Give a new or an empty folder.",
                    target.string());
    }
    draft_ = target_.parent_path() / weft::format(".weft-{:08x}.tmp", std::random_device()());
    if (!fs::create_directories(draft_, error)) fail_with(error);
  }
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder() {
    std::error_code ignored;
    fs::remove_all(draft_, ignored);
  }

  fs::path file(std::string_view name) const { return draft_ / name; }

  void commit() const {
    std::error_code error;
    fs::rename(draft_, target_, error);
    if (error) fail_with(error);
  }

 private:
  [[noreturn]] void fail_with(std::error_code error) const {
    fail<IoError>("quantize: cannot write {}: {}.", target_.string(), error.message());
  }

  fs::path target_;
  fs::path draft_;
};

void copy_descriptions(io::RepositoryFiles& files, const DraftFolder& folder) {
  for (const char* name : {"config.json", "generation_config.json", "tokenizer.json",
                           "tokenizer_config.json", "vocab.json", "merges.txt", "vocab.txt",
                           "added_tokens.json", "special_tokens_map.json", "chat_template.jinja"}) {
    if (!files.contains(name)) continue;
    os::AtomicFile copy(folder.file(name));
    copy.write(os::MappedFile(files.source(name)).bytes());
    copy.commit();
  }
}

}  // namespace

ModelInfo quantize(std::string_view model, const fs::path& folder, const LoadOptions& options) {
  if (!options.quantize) fail<ValueError>("quantize: no quantisation is given. Use int8 or int4.");
  const DraftFolder draft(folder);
  io::RepositoryFiles files = models::open_repository(model, options);
  NamedArrays tensors;
  models::LoadedLanguageModel loaded(files, options);
  models::upload_weights(files, loaded.weight_sets(), options, &tensors);
  copy_descriptions(files, draft);
  save_safetensors(draft.file(io::weights_name), tensors, models::quantized_metadata());
  draft.commit();
  return loaded.info;
}

}  // namespace weft
