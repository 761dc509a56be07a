#include "models/encoders/labels.h"

#include <algorithm>
#include <map>

#include "core/format.h"
#include "models/encoders/descending.h"
#include "weft/nn/functional.h"

namespace weft::models {
namespace {

std::vector<std::string> read_names(const io::Json& config) {
  std::vector<std::string> names;
  const auto table = config.find("id2label");
  if (!table) {
    const int64_t count = read_size(config, "num_labels", 2, max_labels);
    for (int64_t id = 0; id < count; ++id) names.push_back(weft::format("LABEL_{}", id));
    return names;
  }
  const auto members = table->members();
  const std::map<std::string_view, io::Json> by_id(members.begin(), members.end());
  for (size_t id = 0; id < std::max<size_t>(by_id.size(), 1); ++id) {
    const auto found = by_id.find(std::to_string(id));
    if (found == by_id.end()) table->reject(weft::format("has no label for id {}", id));
    const io::Json& name = found->second;
    names.push_back(name.is_number() ? std::to_string(name.as<int64_t>()) : name.as<std::string>());
  }
  return names;
}

Activation choose_score(const io::Json& config, size_t labels) {
  const auto problem = config.get<std::string_view>("problem_type", "");
  if (problem == "regression") return [](const Array& logits) { return logits; };
  if (problem == "multi_label_classification" || labels == 1) return nn::sigmoid;
  return [](const Array& logits) { return nn::softmax(logits, -1); };
}

}  // namespace

Labels::Labels(const io::Json& config)
    : names_(read_names(config)), score_(choose_score(config, names_.size())) {}

std::vector<Prediction> Labels::best(std::span<const float> scores, size_t count) const {
  std::vector<size_t> order = descending_order(scores);
  order.resize(std::min(count, order.size()));
  std::vector<Prediction> predictions;
  predictions.reserve(order.size());
  for (const size_t id : order) predictions.push_back({names_[id], scores[id]});
  return predictions;
}

}  // namespace weft::models
