#include "core/atomic_file.h"
#include "core/format.h"
#include "io/draft_folder.h"
#include "io/files.h"
#include "models/language/network.h"
#include "models/quantized_file.h"
#include "models/uploading.h"
#include "weft/quantize.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

void copy_descriptions(io::RepositoryFiles& files, const io::DraftFolder& folder) {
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
  // A trial, so that a bad folder fails before the work, and a kill during it leaves nothing.
  {
    const io::DraftFolder trial("quantize", folder);
  }
  io::RepositoryFiles files = models::open_repository(model, options);
  NamedArrays tensors;
  models::LoadedLanguageModel loaded(files, options);
  models::upload_weights(files, loaded.weight_sets(), options, &tensors);
  const io::DraftFolder draft("quantize", folder);
  save_safetensors(draft.file(io::weights_name), tensors, models::quantized_metadata());
  copy_descriptions(files, draft);
  draft.commit();
  return loaded.info;
}

}  // namespace weft
