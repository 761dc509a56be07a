#include "weft/classify.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.h"
#include "core/missing_file.h"
#include "io/files.h"
#include "models/encoders/bert.h"
#include "models/encoders/image_processor.h"
#include "models/encoders/labels.h"
#include "models/encoders/text_batches.h"
#include "models/loading.h"
#include "weft/ops.h"

namespace weft {
namespace {

using Inputs = std::vector<Classifier::Input>;

struct Architecture {
  std::string_view model_type;
  std::unique_ptr<models::ClassifierNetwork> (*make)(const io::Json& config);
  bool takes_images;
};

constexpr std::array<Architecture, 6> architectures{{
    {"bert", models::make_bert_classifier, false},
    {"distilbert", models::make_bert_classifier, false},
    {"resnet", models::make_resnet, true},
    {"roberta", models::make_bert_classifier, false},
    {"vit", models::make_vit, true},
    {"xlm-roberta", models::make_bert_classifier, false},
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

std::vector<models::TextInput> as_texts(const Inputs& inputs) {
  std::vector<models::TextInput> texts;
  for (const Classifier::Input& input : inputs) {
    if (const auto* text = std::get_if<std::string>(&input)) {
      texts.push_back({*text});
    } else if (const auto* pair = std::get_if<TextPair>(&input)) {
      texts.push_back({pair->first, pair->second});
    } else {
      fail<TypeError>("classify: input {} of {} is an image, but this model classifies text.",
                      texts.size() + 1, inputs.size());
    }
  }
  return texts;
}

/// Finds a mistyped name before any work is done.
void require_images(const Inputs& inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (std::holds_alternative<TextPair>(inputs[i])) {
      fail<TypeError>("classify: input {} of {} is two texts, but this model classifies images.",
                      i + 1, inputs.size());
    }
    const auto* path = std::get_if<std::string>(&inputs[i]);
    if (path != nullptr && !io::is_file(*path) && !io::is_folder(*path)) {
      fail<MissingFile>("{}: no such file. This model classifies images: name JPEG or PNG files.",
                        *path);
    }
  }
}

Image as_image(const Classifier::Input& input) {
  const auto* path = std::get_if<std::string>(&input);
  return path != nullptr ? Image::from_file(*path) : std::get<Image>(input);
}

}  // namespace

struct Classifier::State {
  std::string architecture;
  Device device;
  models::Labels labels;
  std::unique_ptr<models::ClassifierNetwork> network;
  models::Affine last_layer = {};
  std::optional<models::TextBatcher> batcher = {};       // of a text model
  std::optional<models::ImageProcessor> processor = {};  // of an image model, if it has one

  void load(const models::Weights& weights) {
    const std::string name = network->last_layer_name();
    if (!weights.contains(name + ".weight")) {
      fail<IoError>(
          "The checkpoint has no classification head ({}.weight). Use a model that was trained to "
          "classify.",
          name);
    }
    network->load(weights);
    last_layer = weights.affine(name, {std::ssize(labels.names()), network->feature_size()});
  }

  Array logits(const Array& inputs, const Array& mask = {}, const Array& types = {}) const {
    const Array features = network->features(inputs, mask, types);
    return matmul(features, matrix_transpose(last_layer.weight), f32) + last_layer.bias;
  }

  const models::ImageProcessor& image_processor() const {
    if (batcher) fail<TypeError>("preprocess: this model classifies text, not images.");
    if (!processor) {
      fail<IoError>(
          "This model has no preprocessor_config.json to say how it reads an image. Save its image "
          "processor into its folder.");
    }
    return *processor;
  }

  /// Images that have been fitted, and are of one size, as (batch, 3, height, width).
  Array upload(const std::vector<Image>& images) const {
    std::vector<float> values;
    values.reserve(images.size() * images.front().pixels().size());
    for (const Image& image : images) image_processor().append_values(image, values);
    return asarray(values, {std::ssize(images), 3, images[0].height(), images[0].width()}, device);
  }

  /// Holds one file's pixels at a time. A batch also ends where the fitted size changes.
  void feed_images(const Inputs& inputs, models::BatchRun& run) const {
    require_images(inputs);
    std::vector<Image> images;
    std::vector<size_t> members;
    const auto flush = [&] {
      if (images.empty()) return;
      const Array scores = labels.scores(logits(upload(std::exchange(images, {}))));
      run.add(std::exchange(members, {}), scores);
    };
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Image image = image_processor().fit(as_image(inputs[i]));
      const auto fits = [&](const Image& other) {
        return other.height() == image.height() && other.width() == image.width();
      };
      if (!images.empty() && !fits(images.front())) flush();
      images.push_back(image);
      members.push_back(i);
      if (images.size() == run.batch_size()) flush();
    }
    flush();
  }
};

Classifier Classifier::from_pretrained(std::string_view model, const LoadOptions& options) {
  hub::Repository repository = models::open_repository(model, options);
  const auto config = io::Json::from_file(repository.file("config.json"));
  const Architecture& architecture = models::find_architecture(config, architectures);
  models::refuse_quantized(config);
  require_head(config, architecture.takes_images);
  State state{.architecture = std::string(architecture.model_type),
              .device = options.device,
              .labels = models::Labels(config),
              .network = architecture.make(config)};
  if (!architecture.takes_images) {
    state.batcher.emplace(repository, options, models::Bert(config).limits());
  } else if (const auto path = repository.find("preprocessor_config.json")) {
    state.processor.emplace(io::Json::from_file(*path), architecture.model_type);
  }
  models::load_weights(io::Checkpoint(repository.weights()), state.network->weight_prefix(),
                       options, [&state](const models::Weights& weights) { state.load(weights); });
  return Classifier(std::make_shared<const State>(std::move(state)));
}

Classifier::Results Classifier::classify(const Inputs& inputs,
                                         const ClassifyOptions& options) const {
  const int64_t top_k = options.top_k.value_or(std::ssize(labels()));
  if (top_k < 1) fail<ValueError>("classify: top_k is {}, but must be at least 1.", top_k);
  models::BatchRun run("classify", inputs.size(), std::ssize(labels()), options.batch_size,
                       options.on_progress);
  if (const auto& batcher = state_->batcher) {
    batcher->feed(as_texts(inputs), run, [this](const models::TokenBatch& batch) {
      return state_->labels.scores(state_->logits(batch.ids, batch.mask, batch.types));
    });
  } else {
    state_->feed_images(inputs, run);
  }
  const std::vector<float> scores = run.finish();
  Results results(inputs.size());
  for (size_t i = 0; i < results.size(); ++i) {
    const auto row = std::span(scores).subspan(i * labels().size(), labels().size());
    results[i] = state_->labels.best(row, static_cast<size_t>(top_k));
  }
  return results;
}

Classifier::Results Classifier::classify(std::span<const std::string> inputs,
                                         const ClassifyOptions& options) const {
  return classify(Inputs(inputs.begin(), inputs.end()), options);
}

Array Classifier::preprocess(const Image& image) const {
  return squeeze(state_->upload({state_->image_processor().fit(image)}), 0);
}

Array Classifier::forward(const Array& inputs, const Array& attention_mask,
                          const Array& token_type_ids) const {
  if (takes_images() && (attention_mask.defined() || token_type_ids.defined())) {
    fail<ValueError>("forward: an image model takes no attention_mask or token_type_ids.");
  }
  return state_->logits(inputs, attention_mask, token_type_ids);
}

const std::string& Classifier::architecture() const { return state_->architecture; }
const Device& Classifier::device() const { return state_->device; }
DType Classifier::dtype() const { return state_->last_layer.weight.dtype(); }
const std::vector<std::string>& Classifier::labels() const { return state_->labels.names(); }
bool Classifier::takes_images() const { return !state_->batcher; }

}  // namespace weft
