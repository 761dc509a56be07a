#include "models/encoders/classifying_model.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.h"
#include "models/encoders/bert.h"
#include "weft/ops.h"

namespace weft::models {
namespace {

struct ClassifierKind {
  std::string_view model_type;
  std::unique_ptr<ClassifierNetwork> (*make)(const io::Json& config);
  bool takes_images;
};

constexpr std::array<ClassifierKind, 6> classifier_kinds{{
    {"bert", make_bert_classifier, false},
    {"distilbert", make_bert_classifier, false},
    {"resnet", make_resnet, true},
    {"roberta", make_bert_classifier, false},
    {"vit", make_vit, true},
    {"xlm-roberta", make_bert_classifier, false},
}};

/// The weights do not always tell: a tagger of tokens has a "classifier" too.
void require_head(const io::Json& config, bool takes_images) {
  const std::string_view task =
      takes_images ? "ForImageClassification" : "ForSequenceClassification";
  const auto list = config.find("architectures");
  const auto names = list ? list->items() : std::vector<io::Json>();
  const auto classifies = [task](const io::Json& name) {
    return name.as<std::string_view>().ends_with(task);
  };
  if (names.empty() || std::ranges::any_of(names, classifies)) return;
  names.front().reject(
      weft::format("is \"{}\", which has no classification head. Use a model that was trained {}",
                   names.front().as<std::string_view>(), task));
}

std::unique_ptr<ClassifierNetwork> make_classifier_network(const io::Json& config) {
  const ClassifierKind& kind = find_architecture(config, classifier_kinds);
  refuse_quantized(config);
  require_head(config, kind.takes_images);
  return kind.make(config);
}

bool same_size(const Image& a, const Image& b) {
  return a.height() == b.height() && a.width() == b.width();
}

}  // namespace

ClassifyingModel::ClassifyingModel(io::ModelFiles& files, const LoadOptions& options)
    : ClassifyingModel(files.json("config.json"), files, options) {}

ClassifyingModel::ClassifyingModel(const io::Json& config, io::ModelFiles& files,
                                   const LoadOptions& options)
    : network_(make_classifier_network(config)),
      architecture_(config.get<std::string>("model_type")),
      device_(options.device),
      labels_(config) {
  if (!find_architecture(config, classifier_kinds).takes_images) {
    batcher_.emplace(files, options, Bert(config).limits());
  } else if (const auto settings = files.find_json("preprocessor_config.json")) {
    processor_.emplace(*settings, architecture_);
  }
}

std::vector<WeightSet> ClassifyingModel::weight_sets() {
  return {{.prefix = network_->weight_prefix(),
           .load = [this](const Weights& weights) { load(weights); }}};
}

void ClassifyingModel::load(const Weights& weights) {
  const std::string name = network_->last_layer_name();
  if (!weights.contains(name + ".weight")) {
    fail<IoError>(
        "The checkpoint has no classification head ({}.weight). Use a model that was trained to "
        "classify.",
        name);
  }
  network_->load(weights);
  last_layer_ = weights.affine(name, {std::ssize(labels()), network_->feature_size()});
}

BatchRun ClassifyingModel::start(size_t inputs, const ClassifyOptions& options) const {
  if (options.top_k && *options.top_k < 1) {
    fail<ValueError>("classify: top_k is {}, but must be at least 1.", *options.top_k);
  }
  return {"classify", inputs, std::ssize(labels()), options.batch_size, options.on_progress};
}

void ClassifyingModel::feed_texts(std::span<const TextInput> texts, BatchRun& run) const {
  if (!batcher_) fail<TypeError>("classify: this model classifies images, not text.");
  batcher_->feed(texts, run, [this](const TokenBatch& batch) {
    return labels_.scores(logits(batch.ids, batch.mask, batch.types));
  });
}

void ClassifyingModel::feed_images(size_t count, std::function<Image(size_t)> fitted,
                                   BatchRun& run) const {
  run.draw_from([this, count, fitted = std::move(fitted), batch_size = run.batch_size(),
                 next = size_t{0},
                 held = std::optional<Image>()]() mutable -> std::optional<Batch> {
    std::vector<Image> images;
    std::vector<size_t> members;
    while (next < count && images.size() < batch_size) {
      if (!held) held = fitted(next);
      if (!images.empty() && !same_size(*held, images.front())) break;
      images.push_back(*held);
      held.reset();
      members.push_back(next++);
    }
    if (images.empty()) return std::nullopt;
    return Batch{std::move(members), labels_.scores(logits(upload(images)))};
  });
}

Classifier::Results ClassifyingModel::rank(std::span<const float> scores,
                                           std::optional<int64_t> top_k) const {
  const int64_t all = std::ssize(labels());
  const auto kept = static_cast<size_t>(std::min(top_k.value_or(all), all));
  Classifier::Results results;
  for (; !scores.empty(); scores = scores.subspan(labels().size())) {
    results.push_back(labels_.best(scores.first(labels().size()), kept));
  }
  return results;
}

Array ClassifyingModel::upload(const std::vector<Image>& images) const {
  std::vector<float> values;
  values.reserve(images.size() * images.front().pixels().size());
  for (const Image& image : images) image_processor().append_values(image, values);
  return asarray(values, {std::ssize(images), 3, images[0].height(), images[0].width()}, device_);
}

Array ClassifyingModel::logits(const Array& inputs, const Array& mask, const Array& types) const {
  const Array features = network_->features(inputs, mask, types);
  return matmul(features, matrix_transpose(last_layer_.weight), f32) + last_layer_.bias;
}

const ImageProcessor& ClassifyingModel::image_processor() const {
  if (batcher_) fail<TypeError>("preprocess: this model classifies text, not images.");
  if (!processor_) {
    fail<IoError>(
        "This model has no preprocessor_config.json to say how it reads an image. Save its image "
        "processor into its folder.");
  }
  return *processor_;
}

}  // namespace weft::models
