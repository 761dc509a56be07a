#include "weft/language_model.h"

#include "core/format.h"
#include "io/safetensors.h"
#include "models/config.h"
#include "models/loading.h"
#include "models/network.h"
#include "weft/ops.h"

namespace weft {

struct LanguageModel::State {
  Device device;
  std::unique_ptr<models::Network> network;
  ModelInfo info;
  std::optional<Tokenizer> tokenizer;
};

LanguageModel LanguageModel::from_pretrained(std::string_view model, const LoadOptions& options) {
  hub::Repository repository = models::open_repository(model, options);
  const auto config = io::Json::from_file(repository.file("config.json"));
  State state{.device = options.device, .network = models::make_network(config)};

  ModelInfo& info = state.info;
  info = state.network->describe();
  info.architecture = config.get<std::string>("model_type");
  const auto generation = repository.find("generation_config.json");
  models::read_generation_settings(config, generation ? io::Json::from_file(*generation) : config,
                                   info);
  if (options.load_tokenizer) {
    state.tokenizer = Tokenizer::from_pretrained(repository);
  }

  const models::Loaded loaded = models::load_weights(
      io::Checkpoint(repository.weights()), state.network->weight_prefix(), options,
      [&state](const models::Weights& weights) { state.network->load(weights); });
  info.dtype = loaded.dtype;
  info.weight_bytes = loaded.bytes;
  return LanguageModel(std::make_shared<const State>(std::move(state)));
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

  cache.reserve(cache.length_ + ids.size());
  const Array hidden = state_->network->hidden_states(ids, {cache.arrays_, cache.length_});
  cache.length_ += ids.size();
  return state_->network->logits(positions == Positions::last ? slice(hidden, 0, -1, {}) : hidden);
}

}  // namespace weft
