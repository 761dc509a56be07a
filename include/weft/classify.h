#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "weft/array.h"
#include "weft/image.h"
#include "weft/loading.h"

namespace weft {

/// A label, and its probability.
struct Prediction {
  std::string label;
  float score = 0;
};

/// Two texts that are judged together, such as a query and a passage.
struct TextPair {
  std::string first;
  std::string second;
};

struct ClassifyOptions {
  /// The most labels for each input; nothing for all.
  std::optional<int64_t> top_k = 5;
  int64_t batch_size = 32;
  /// Counts inputs. Returning false throws `Cancelled`.
  std::function<bool(int64_t done, int64_t total)> on_progress = {};
};

/// Labels images with a ResNet or ViT, or texts with a BERT, DistilBERT or RoBERTa, as
/// transformers' pipelines do. Copies share the weights, and threads may share a classifier.
class Classifier {
 public:
  /// A string is a text to a text model, and the path of a JPEG or PNG file to an image model.
  using Input = std::variant<std::string, TextPair, Image>;
  /// For each input, its labels, best first.
  using Results = std::vector<std::vector<Prediction>>;

  /// From a local folder or a Hugging Face name. A model with no classification head, or one that
  /// Weft cannot follow exactly, is refused with `IoError`.
  static Classifier from_pretrained(std::string_view model, const LoadOptions& options = {});

  /// A text that is too long for the model is cut, with a warning in the log.
  Results classify(const std::vector<Input>& inputs, const ClassifyOptions& options = {}) const;
  Results classify(std::span<const std::string> inputs, const ClassifyOptions& options = {}) const;

  /// An image model's input for one image: f32 of shape (3, height, width), on its device.
  Array preprocess(const Image& image) const;

  /// Lazy: f32 logits of shape (batch, labels). `inputs` is pixels of shape (batch, channels,
  /// height, width), or ids as for `Embedder::forward`, which the other two then go with.
  Array forward(const Array& inputs, const Array& attention_mask = {},
                const Array& token_type_ids = {}) const;

  /// The config's `model_type`.
  const std::string& architecture() const;
  const Device& device() const;
  DType dtype() const;
  /// In the order of the logits.
  const std::vector<std::string>& labels() const;
  bool takes_images() const;

 private:
  struct State;
  explicit Classifier(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace weft
