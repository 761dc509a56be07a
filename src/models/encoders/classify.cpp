#include "weft/classify.h"

#include "core/format.h"
#include "core/missing_file.h"
#include "io/files.h"
#include "models/encoders/classifying_model.h"
#include "weft/ops.h"

namespace weft {
namespace {

using Inputs = std::vector<Classifier::Input>;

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

Classifier::Results Classifier::classify(const Inputs& inputs,
                                         const ClassifyOptions& options) const {
  models::BatchRun run = state_->start(inputs.size(), options);
  if (takes_images()) {
    require_images(inputs);
    // One file's pixels are held at a time.
    const auto fitted = [&](size_t index) { return state_->fit(as_image(inputs[index])); };
    state_->feed_images(inputs.size(), fitted, run);
  } else {
    state_->feed_texts(as_texts(inputs), run);
  }
  return state_->rank(run.finish(), options.top_k);
}

Classifier::Results Classifier::classify(std::span<const std::string> inputs,
                                         const ClassifyOptions& options) const {
  return classify(Inputs(inputs.begin(), inputs.end()), options);
}

Array Classifier::preprocess(const Image& image) const {
  return squeeze(state_->upload({state_->fit(image)}), 0);
}

Array Classifier::forward(const Array& inputs, const Array& attention_mask,
                          const Array& token_type_ids) const {
  if (takes_images() && (attention_mask.defined() || token_type_ids.defined())) {
    fail<ValueError>("forward: an image model takes no attention_mask or token_type_ids.");
  }
  return state_->logits(inputs, attention_mask, token_type_ids);
}

const std::string& Classifier::architecture() const { return state_->architecture(); }
const Device& Classifier::device() const { return state_->device(); }
DType Classifier::dtype() const { return state_->dtype(); }
const std::vector<std::string>& Classifier::labels() const { return state_->labels(); }
bool Classifier::takes_images() const { return state_->takes_images(); }

}  // namespace weft
