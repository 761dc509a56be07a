#include "models/encoders/bert.h"

#include <array>

#include "core/format.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

/// A sequence classifier's two layers, which read the first token.
struct Head {
  std::string_view hidden;
  Activation activation;
  std::string_view last;
};

constexpr LayerNames bert_names{.stack = "encoder.layer",
                                .query = "attention.self.query",
                                .key = "attention.self.key",
                                .value = "attention.self.value",
                                .attention_out = "attention.output.dense",
                                .attention_norm = "attention.output.LayerNorm",
                                .up = "intermediate.dense",
                                .down = "output.dense",
                                .mlp_norm = "output.LayerNorm"};
constexpr LayerNames distilbert_names{.stack = "transformer.layer",
                                      .query = "attention.q_lin",
                                      .key = "attention.k_lin",
                                      .value = "attention.v_lin",
                                      .attention_out = "attention.out_lin",
                                      .attention_norm = "sa_layer_norm",
                                      .up = "ffn.lin1",
                                      .down = "ffn.lin2",
                                      .mlp_norm = "output_layer_norm"};

constexpr Head bert_head{"pooler.dense", weft::tanh, "classifier"};
constexpr Head distilbert_head{"pre_classifier", nn::relu, "classifier"};
constexpr Head roberta_head{"classifier.dense", weft::tanh, "classifier.out_proj"};

EncoderConfig read_distilbert_config(const io::Json& config) {
  return {.layers = read_size(config, "n_layers", 6, max_layers),
          .width = read_size(config, "dim", 768),
          .heads = read_size(config, "n_heads", 12),
          .inner = read_size(config, "hidden_dim", 3072),
          .epsilon = 1e-12,
          .activation = read_activation(config, "activation", "gelu")};
}

}  // namespace

struct Bert::Family {
  std::string_view model_type;
  std::string_view prefix;
  Head head;
  LayerNames names = bert_names;
  EncoderConfig (*read_config)(const io::Json&) = read_encoder_config;
  bool has_types = true;
  /// RoBERTa's positions start after the padding token's id, and skip padding.
  bool counts_from_padding = false;
};

namespace {

constexpr std::array<Bert::Family, 4> families{{
    {.model_type = "bert", .prefix = "bert.", .head = bert_head},
    {.model_type = "distilbert",
     .prefix = "distilbert.",
     .head = distilbert_head,
     .names = distilbert_names,
     .read_config = read_distilbert_config,
     .has_types = false},
    {.model_type = "roberta",
     .prefix = "roberta.",
     .head = roberta_head,
     .counts_from_padding = true},
    {.model_type = "xlm-roberta",
     .prefix = "roberta.",
     .head = roberta_head,
     .counts_from_padding = true},
}};

class BertClassifier final : public ClassifierNetwork {
 public:
  explicit BertClassifier(const io::Json& config) : bert_(config) {}

  std::string weight_prefix() const override { return bert_.weight_prefix(); }
  std::string last_layer_name() const override { return std::string(head().last); }
  int64_t feature_size() const override { return bert_.width(); }

  void load(const Weights& weights) override {
    bert_.load(weights);
    hidden_ = weights.affine(std::string(head().hidden), {bert_.width(), bert_.width()});
  }

  Array features(const Array& ids, const Array& mask, const Array& types) const override {
    return head().activation(project(first_token(bert_.hidden_states(ids, mask, types)), hidden_));
  }

 private:
  const Head& head() const { return bert_.family().head; }

  Bert bert_;
  Affine hidden_;
};

}  // namespace

Bert::Bert(const io::Json& config)
    : family_(&find_architecture(config, families)),
      layers_(family_->read_config(config), config),
      vocab_size_(read_size(config, "vocab_size", 30522)),
      positions_(read_size(config, "max_position_embeddings", 512)) {
  refuse_quantized(config);
  require_setting<std::string_view>(config, "position_embedding_type", "absolute");
  require_setting(config, "is_decoder", false);
  const int32_t pad = config.get("pad_token_id", family_->counts_from_padding ? 1 : 0);
  limits_ = {.max_length = family_->counts_from_padding ? positions_ - pad - 1 : positions_,
             .pad_token = pad,
             .types = family_->has_types ? read_size(config, "type_vocab_size", 2) : 0};
  if (pad < 0 || pad >= vocab_size_ || limits_.max_length < 1) {
    config.reject(weft::format("has pad_token_id {}, which is outside the model's tables", pad));
  }
}

std::string Bert::weight_prefix() const { return std::string(family_->prefix); }

void Bert::load(const Weights& weights) {
  word_table_ = weights.get("embeddings.word_embeddings.weight", {vocab_size_, width()});
  position_table_ = weights.get("embeddings.position_embeddings.weight", {positions_, width()});
  if (family_->has_types) {
    type_table_ = weights.get("embeddings.token_type_embeddings.weight", {limits_.types, width()});
  }
  embedding_norm_ = weights.affine("embeddings.LayerNorm", {width()});
  layers_.load(weights, family_->names);
}

Array Bert::hidden_states(const Array& ids, const Array& mask, const Array& types) const {
  check(ids, mask, types);
  return layers_(layers_.norm(embed(ids, types), embedding_norm_),
                 mask.defined() ? astype(mask, boolean) : mask);
}

void Bert::check(const Array& ids, const Array& mask, const Array& types) const {
  if (!is_integer(ids.dtype())) fail<TypeError>("forward: ids are {}, not integers.", ids.dtype());
  if (ids.ndim() != 2 || ids.shape(1) < 1 || ids.shape(1) > limits_.max_length) {
    fail<ValueError>("forward: ids have shape {}. Give (batch, tokens), with 1 to {} tokens.",
                     ids.shape(), limits_.max_length);
  }
  if (types.defined() && !family_->has_types) {
    fail<ValueError>("forward: {} takes no token_type_ids.", family_->model_type);
  }
  for (const auto& [name, array] :
       {std::pair{"input_ids", ids}, {"attention_mask", mask}, {"token_type_ids", types}}) {
    if (!array.defined()) continue;
    require_device("forward", weft::format("the values of {}", name), array, word_table_.device());
    if (array.shape() != ids.shape()) {
      fail<ValueError>("forward: {} has shape {}, but the ids have {}.", name, array.shape(),
                       ids.shape());
    }
  }
}

Array Bert::embed(const Array& ids, const Array& types) const {
  Array x = nn::embedding(ids, word_table_);
  if (family_->has_types) {
    x = x + (types.defined() ? nn::embedding(types, type_table_) : slice(type_table_, 0, 0, 1));
  }
  if (!family_->counts_from_padding) return x + slice(position_table_, 0, 0, ids.shape(1));
  const Array counts = astype(ids != limits_.pad_token, i32);
  return x + nn::embedding(cumulative_sum(counts, 1) * counts + limits_.pad_token, position_table_);
}

std::unique_ptr<ClassifierNetwork> make_bert_classifier(const io::Json& config) {
  return std::make_unique<BertClassifier>(config);
}

}  // namespace weft::models
