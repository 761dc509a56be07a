#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/encoders/classifier_network.h"
#include "models/encoders/image_processor.h"
#include "models/encoders/labels.h"
#include "models/encoders/text_batches.h"
#include "models/loading.h"
#include "weft/classify.h"

namespace weft::models {

/// What a `Classifier` holds. None of it opens an image file or waits for the device.
class ClassifyingModel {
 public:
  /// Reads all but the weights.
  ClassifyingModel(io::ModelFiles& files, const LoadOptions& options);

  std::vector<WeightSet> weight_sets();

  /// Checks the options. The run's rows will be the scores; one of the next two feeds it.
  BatchRun start(size_t inputs, const ClassifyOptions& options) const;
  void feed_texts(std::span<const TextInput> texts, BatchRun& run) const;
  /// `fitted` gives an input as `fit` makes it. A batch ends where their size changes.
  void feed_images(size_t count, std::function<Image(size_t)> fitted, BatchRun& run) const;
  Classifier::Results rank(std::span<const float> scores, std::optional<int64_t> top_k) const;

  Image fit(const Image& image) const { return image_processor().fit(image); }
  /// Images that have been fitted, and are of one size, as (batch, 3, height, width).
  Array upload(const std::vector<Image>& images) const;
  Array logits(const Array& inputs, const Array& mask = {}, const Array& types = {}) const;

  const std::string& architecture() const { return architecture_; }
  const Device& device() const { return device_; }
  DType dtype() const { return last_layer_.weight.dtype(); }
  const std::vector<std::string>& labels() const { return labels_.names(); }
  bool takes_images() const { return !batcher_; }

 private:
  ClassifyingModel(const io::Json& config, io::ModelFiles& files, const LoadOptions& options);

  void load(const Weights& weights);
  const ImageProcessor& image_processor() const;

  std::unique_ptr<ClassifierNetwork> network_;
  std::string architecture_;
  Device device_;
  Labels labels_;
  Affine last_layer_;
  std::optional<TextBatcher> batcher_;       // of a text model
  std::optional<ImageProcessor> processor_;  // of an image model, if it has one
};

}  // namespace weft::models

struct weft::Classifier::State : models::ClassifyingModel {
  using ClassifyingModel::ClassifyingModel;
};
