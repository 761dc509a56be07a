// Models from a disk or the hub.

#include "models/encoders/classifying_model.h"
#include "models/encoders/embed.h"
#include "models/language/network.h"
#include "models/uploading.h"

namespace weft {
namespace {

template <class Model>
std::shared_ptr<const Model> load_pretrained(std::string_view name, const LoadOptions& options) {
  io::RepositoryFiles files = models::open_repository(name, options);
  auto model = std::make_shared<Model>(files, options);
  models::upload_weights(files, model->weight_sets(), options);
  return model;
}

}  // namespace

LanguageModel LanguageModel::from_pretrained(std::string_view model, const LoadOptions& options) {
  return LanguageModel(load_pretrained<State>(model, options));
}

Embedder Embedder::from_pretrained(std::string_view model, const LoadOptions& options) {
  return Embedder(load_pretrained<State>(model, options));
}

Classifier Classifier::from_pretrained(std::string_view model, const LoadOptions& options) {
  return Classifier(load_pretrained<State>(model, options));
}

}  // namespace weft
