#include "models/encoders/embed.h"

#include "core/format.h"
#include "weft/ops/creation.h"

namespace weft {

models::EmbeddingModel::EmbeddingModel(io::ModelFiles& files, const LoadOptions& options)
    : encoder(files.json("config.json")),
      architecture(files.json("config.json").get<std::string>("model_type")),
      device(options.device),
      modules(files, encoder.width()),
      batcher(files, options, encoder.limits(), modules.max_length()) {}

std::vector<models::WeightSet> models::EmbeddingModel::weight_sets() {
  std::vector<WeightSet> sets = modules.weight_sets();
  sets.push_back({.prefix = encoder.weight_prefix(),
                  .load = [this](const Weights& weights) { encoder.load(weights); },
                  .on_loaded = [this](const Loaded& loaded) { dtype = loaded.dtype; }});
  return sets;
}

models::BatchRun models::EmbeddingModel::embed(const std::vector<std::string>& texts,
                                               const EmbedOptions& options) const {
  BatchRun run("embed", texts.size(), modules.dimension(), options.batch_size, options.on_progress);
  std::vector<std::string> prepared(texts.size());
  std::vector<TextInput> inputs(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    require_utf8("embed", texts[i], i, texts.size());
    prepared[i] = modules.prepare(texts[i]);
    inputs[i].text = prepared[i];
  }
  batcher.feed(inputs, run, [this](const TokenBatch& batch) {
    return modules(encoder.hidden_states(batch.ids, batch.mask, batch.types), batch.mask);
  });
  return run;
}

Array Embedder::embed(const std::vector<std::string>& texts, const EmbedOptions& options) const {
  return asarray(state_->embed(texts, options).finish(), {std::ssize(texts), dimension()},
                 device());
}

Array Embedder::forward(const Array& input_ids, const Array& attention_mask,
                        const Array& token_type_ids) const {
  return state_->encoder.hidden_states(input_ids, attention_mask, token_type_ids);
}

Array Embedder::pool(const Array& hidden_states, const Array& attention_mask) const {
  const int64_t width = state_->encoder.width();
  if (hidden_states.ndim() != 3 || hidden_states.shape(1) < 1 || hidden_states.shape(2) != width) {
    fail<ValueError>("pool: hidden_states has shape {}. It must be (batch, tokens, {}).",
                     hidden_states.shape(), width);
  }
  const Shape tokens{hidden_states.shape(0), hidden_states.shape(1)};
  const Array mask = attention_mask.defined() ? attention_mask : ones(tokens, boolean, device());
  if (mask.shape() != tokens) {
    fail<ValueError>("pool: attention_mask has shape {}, but must be {}.", mask.shape(), tokens);
  }
  models::require_device("pool", "hidden_states", hidden_states, device());
  models::require_device("pool", "attention_mask's values", mask, device());
  return state_->modules(hidden_states, astype(mask, boolean));
}

const std::string& Embedder::architecture() const { return state_->architecture; }
const Device& Embedder::device() const { return state_->device; }
DType Embedder::dtype() const { return state_->dtype; }
int64_t Embedder::dimension() const { return state_->modules.dimension(); }
int64_t Embedder::max_length() const { return state_->batcher.max_length(); }

}  // namespace weft
