#include "weft/language_model.h"

#include "core/format.h"
#include "io/safetensors.h"
#include "models/config.h"
#include "models/network.h"
#include "weft/ops.h"

namespace weft {

struct LanguageModel::State {
  Device device;
  std::unique_ptr<models::Network> network;
  ModelInfo info;
  std::optional<Tokenizer> tokenizer;
};

namespace {

void check_dtype(DType dtype, const Device& device) {
  if (dtype != f32 && dtype != f16 && dtype != bf16) {
    fail<TypeError>("A language model cannot run in {}. Use f32, f16 or bf16.", dtype);
  }
  if (!device.supports(dtype)) {
    fail<TypeError>("{} does not support {}. Try --dtype f32.", device.id(), dtype);
  }
}

hub::Options download_options(const LoadOptions& options) {
  if (!options.on_progress) return {.revision = options.revision};
  return {.revision = options.revision, .on_progress = [&options](const hub::Progress& progress) {
            return options.on_progress(
                {LoadProgress::Stage::downloading, progress.file, progress.done, progress.total});
          }};
}

struct Survey {
  uint64_t parameters = 0;
  DType dtype = f32;  ///< Of the largest weight: small ones are sometimes stored wider.
};

/// Loads stand-ins that take no memory, which checks every name and shape before any upload.
Survey survey(models::Network& network, const io::Checkpoint& checkpoint, const Device& device) {
  Survey survey;
  int64_t largest = 0;
  const auto stand_in = [&](const std::string&, const io::StoredTensor& tensor) {
    survey.parameters += static_cast<uint64_t>(tensor.shape.elements());
    if (tensor.shape.elements() > largest) {
      largest = tensor.shape.elements();
      survey.dtype = tensor.dtype == f64 ? f32 : tensor.dtype;
    }
    return zeros(tensor.shape, f32, device);
  };
  network.load({checkpoint, network.weight_prefix(), stand_in});
  return survey;
}

void check_fit(const ModelInfo& info, const Device& device) {
  const MemoryUsage memory = device.memory();
  const std::optional<uint64_t> free = memory.most_free();
  if (!free || !memory.total || info.weight_bytes <= *free) return;
  const bool half_would_fit = info.dtype == f32 && info.weight_bytes / 2 <= *free;
  fail<MemoryError>("{} is out of memory: the weights need {} in {}, and {} of {} is free. {}",
                    device.id(), format_bytes(info.weight_bytes), info.dtype, format_bytes(*free),
                    format_bytes(*memory.total),
                    half_would_fit ? "Try --dtype f16." : "Try a smaller model or another device.");
}

void load_weights(models::Network& network, const io::Checkpoint& checkpoint, const ModelInfo& info,
                  const LoadOptions& options) {
  LoadProgress progress{.stage = LoadProgress::Stage::loading, .total = info.weight_bytes};
  std::vector<Array> loaded;
  const auto load_one = [&](const std::string& name, const io::StoredTensor& tensor) {
    loaded.push_back(models::upload(tensor, info.dtype, options.device));
    checkpoint.release(name);
    progress.done += loaded.back().nbytes();
    if (options.on_progress && !options.on_progress(progress)) {
      fail<Cancelled>("Loading the model was cancelled.");
    }
    return loaded.back();
  };
  network.load({checkpoint, network.weight_prefix(), load_one});
  eval(loaded);
}

}  // namespace

LanguageModel LanguageModel::from_pretrained(std::string_view model, const LoadOptions& options) {
  if (options.dtype) check_dtype(*options.dtype, options.device);
  hub::Repository repository(model, download_options(options));
  const auto config = io::Json::from_file(repository.file("config.json"));
  State state{.device = options.device, .network = models::make_network(config)};

  ModelInfo& info = state.info;
  info = state.network->describe();
  info.architecture = config.get<std::string>("model_type");
  const auto generation = repository.find("generation_config.json");
  models::read_generation_settings(config, generation ? io::Json::from_file(*generation) : config,
                                   info);
  if (options.load_tokenizer) {
    state.tokenizer = Tokenizer::from_file(repository.file("tokenizer.json"));
  }

  const io::Checkpoint checkpoint(repository.weights());
  const Survey stored = survey(*state.network, checkpoint, options.device);
  info.dtype = options.dtype.value_or(stored.dtype);
  info.weight_bytes = stored.parameters * itemsize(info.dtype);
  check_dtype(info.dtype, options.device);
  check_fit(info, options.device);
  load_weights(*state.network, checkpoint, info, options);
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
  if (ids.device() != device()) {
    fail<ValueError>("forward: ids are on {} and the model is on {}. Move them with `to`.",
                     ids.device().id(), device().id());
  }
  if (cache.model_.state_ != state_) fail<ValueError>("forward: the cache is another model's.");

  cache.reserve(cache.length_ + ids.size());
  const Array hidden = state_->network->hidden_states(ids, {cache.arrays_, cache.length_});
  cache.length_ += ids.size();
  return state_->network->logits(positions == Positions::last ? slice(hidden, 0, -1, {}) : hidden);
}

}  // namespace weft
