#include "weft/language_model.h"

#include "core/format.h"
#include "io/safetensors.h"
#include "models/config.h"
#include "models/language/network.h"
#include "models/loading.h"
#include "weft/ops.h"

namespace weft {

models::LoadedLanguageModel models::load_language_model(hub::Repository& repository,
                                                        const LoadOptions& options,
                                                        NamedArrays* tensors) {
  const auto config = io::Json::from_file(repository.file("config.json"));
  LoadedLanguageModel state{.device = options.device, .network = make_network(config)};

  ModelInfo& info = state.info;
  info = state.network->describe();
  info.architecture = config.get<std::string>("model_type");
  const auto generation = repository.find("generation_config.json");
  read_generation_settings(config, generation ? io::Json::from_file(*generation) : config, info);
  if (options.load_tokenizer) {
    state.tokenizer = Tokenizer::from_pretrained(repository);
  }

  const Loaded loaded = load_weights(
      io::Checkpoint(repository.weights()), state.network->weight_prefix(), options,
      [&state](const Weights& weights) { state.network->load(weights); }, tensors);
  info.dtype = loaded.dtype;
  info.weight_bytes = loaded.bytes;
  info.quantization = loaded.quantization;
  return state;
}

LanguageModel LanguageModel::from_pretrained(std::string_view model, const LoadOptions& options) {
  hub::Repository repository = models::open_repository(model, options);
  return LanguageModel(
      std::make_shared<const State>(models::load_language_model(repository, options)));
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
