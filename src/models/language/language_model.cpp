#include "weft/language_model.h"

#include "core/format.h"
#include "models/config.h"
#include "models/language/network.h"
#include "text/access.h"
#include "weft/ops.h"

namespace weft {

models::LoadedLanguageModel::LoadedLanguageModel(io::ModelFiles& files, const LoadOptions& options)
    : device(options.device) {
  const io::Json config = files.json("config.json");
  network = make_network(config);
  info = network->describe();
  info.architecture = config.get<std::string>("model_type");
  read_generation_settings(config, files.find_json("generation_config.json").value_or(config),
                           info);
  if (options.load_tokenizer) tokenizer = text::read_tokenizer(files);
}

std::vector<models::WeightSet> models::LoadedLanguageModel::weight_sets() {
  return {{.prefix = network->weight_prefix(),
           .load = [this](const Weights& weights) { network->load(weights); },
           .on_loaded =
               [this](const Loaded& loaded) {
                 info.dtype = loaded.dtype;
                 info.weight_bytes = loaded.bytes;
                 info.quantization = loaded.quantization;
               }}};
}

const ModelInfo& LanguageModel::info() const { return state_->info; }
const Device& LanguageModel::device() const { return state_->device; }
bool LanguageModel::has_tokenizer() const { return state_->tokenizer.has_value(); }

const Tokenizer& LanguageModel::tokenizer() const {
  if (!has_tokenizer()) {
    fail<ValueError>("This model takes only ids. Load it with load_tokenizer to use text.");
  }
  return *state_->tokenizer;
}

Array LanguageModel::forward(const Array& ids, KVCache& cache, Positions positions) const {
  if (!is_integer(ids.dtype())) fail<TypeError>("forward: ids are {}, not integers.", ids.dtype());
  if (ids.ndim() != 1 || ids.size() == 0) {
    fail<ValueError>("forward: ids have shape {}. Give one sequence of at least one token.",
                     ids.shape());
  }
  models::require_device("forward", "ids", ids, device());
  if (cache.model_.state_ != state_) fail<ValueError>("forward: the cache is another model's.");

  const int64_t end = cache.length_ + ids.size();
  cache.reserve(end);
  const Array hidden = state_->network->hidden_states(
      ids, {cache.arrays_, cache.length_, end, positions == Positions::last});
  cache.length_ = end;
  return state_->network->logits(hidden);
}

}  // namespace weft
