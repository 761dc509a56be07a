#include "weft/embed.h"

#include "core/format.h"
#include "models/encoders/bert.h"
#include "models/encoders/sentence_modules.h"
#include "models/encoders/text_batches.h"
#include "models/loading.h"
#include "weft/ops/creation.h"

namespace weft {

struct Embedder::State {
  std::string architecture;
  Device device;
  DType dtype;
  models::Bert encoder;
  models::SentenceModules modules;
  models::TextBatcher batcher;
};

Embedder Embedder::from_pretrained(std::string_view model, const LoadOptions& options) {
  hub::Repository repository = models::open_repository(model, options);
  const auto config = io::Json::from_file(repository.file("config.json"));
  models::Bert encoder(config);
  models::SentenceModules modules(repository, options, encoder.width());
  models::TextBatcher batcher(repository, options, encoder.limits(), modules.max_length());
  const models::Loaded loaded =
      models::load_weights(io::Checkpoint(repository.weights()), encoder.weight_prefix(), options,
                           [&encoder](const models::Weights& weights) { encoder.load(weights); });
  return Embedder(std::make_shared<const State>(
      State{config.get<std::string>("model_type"), options.device, loaded.dtype, std::move(encoder),
            std::move(modules), std::move(batcher)}));
}

Array Embedder::embed(const std::vector<std::string>& texts, const EmbedOptions& options) const {
  models::BatchRun run("embed", texts.size(), dimension(), options.batch_size, options.on_progress);
  std::vector<std::string> prepared(texts.size());
  std::vector<models::TextInput> inputs(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    models::require_utf8("embed", texts[i], i, texts.size());
    prepared[i] = state_->modules.prepare(texts[i]);
    inputs[i].text = prepared[i];
  }
  state_->batcher.feed(inputs, run, [this](const models::TokenBatch& batch) {
    return pool(forward(batch.ids, batch.mask, batch.types), batch.mask);
  });
  return asarray(run.finish(), {std::ssize(texts), dimension()}, device());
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
