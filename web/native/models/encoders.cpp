// Embedding and classifying.

#include "io/contents.h"
#include "models/encoders/classifying_model.h"
#include "models/encoders/embed.h"
#include "native/models/host.h"
#include "native/models/loading.h"

namespace weft::web {
namespace {

using models::ClassifyingModel;
using models::EmbeddingModel;

struct Batching {
  Batching(Value its_model, models::BatchRun started)
      : model(std::move(its_model)), run(std::move(started)) {}

  /// Queues one batch, once the one before has arrived. False after the last.
  bool advance() {
    if (awaited != nullptr) awaited->bytes();  // WouldBlock, until it has arrived
    awaited = run.step();
    return awaited != nullptr;
  }

  Value model;  // keeps it alive, should JavaScript dispose of it meanwhile
  models::BatchRun run;
  const PendingRead* awaited = nullptr;
};

models::BatchRun::OnProgress progress_to(const Value& function) {
  return [function](int64_t done, int64_t total) {
    call_js(function, {done, total});
    return true;
  };
}

Value describe_embedder(Values& a) {
  const auto& model = unwrap<EmbeddingModel>(a[0]);
  return record({{"architecture", model.architecture},
                 {"dtype", model.dtype},
                 {"dimension", model.modules.dimension()},
                 {"maxLength", model.batcher.max_length()}});
}

Value start_embedding(Values& a) {
  const EmbedOptions options{a[2].as<int64_t>(), progress_to(a[3])};
  return handle(std::make_shared<Batching>(
      a[0], unwrap<EmbeddingModel>(a[0]).embed(strings_of(a[1]), options)));
}

Value finish_embedding(Values& a) {
  auto& batching = unwrap<Batching>(a[0]);
  return asarray(batching.run.finish(), a[1].as<Shape>(),
                 unwrap<EmbeddingModel>(batching.model).device);
}

Value describe_classifier(Values& a) {
  const auto& model = unwrap<ClassifyingModel>(a[0]);
  return record({{"architecture", model.architecture()},
                 {"dtype", model.dtype()},
                 {"labels", Values(model.labels().begin(), model.labels().end())},
                 {"takesImages", model.takes_images()}});
}

Value fit_image(Values& a) {
  const auto pixels = bytes_of(a[1]);
  const auto* first = reinterpret_cast<const uint8_t*>(pixels.data());
  const Image image({first, first + pixels.size()}, a[2].as<int64_t>(), a[3].as<int64_t>(),
                    a[4].as<int64_t>());
  return handle(std::make_shared<Image>(unwrap<ClassifyingModel>(a[0]).fit(image)));
}

/// Each input is a list of one text or two.
std::vector<models::TextInput> text_inputs(const Values& inputs) {
  std::vector<models::TextInput> texts;
  for (const Value& input : inputs) {
    const Values& parts = list_of(input);
    texts.push_back({io::as_text(bytes_of(parts[0]))});
    if (parts.size() > 1) texts.back().pair = io::as_text(bytes_of(parts[1]));
  }
  return texts;
}

Value start_classifying(Values& a) {
  const auto& model = unwrap<ClassifyingModel>(a[0]);
  const Values& inputs = list_of(a[1]);
  models::BatchRun run = model.start(
      inputs.size(), {a[4].as<std::optional<int64_t>>(), a[2].as<int64_t>(), progress_to(a[3])});
  if (model.takes_images()) {
    model.feed_images(inputs.size(), [inputs](size_t i) { return unwrap<Image>(inputs[i]); }, run);
  } else {
    model.feed_texts(text_inputs(inputs), run);
  }
  return handle(std::make_shared<Batching>(a[0], std::move(run)));
}

Value finish_classifying(Values& a) {
  auto& batching = unwrap<Batching>(a[0]);
  const auto& model = unwrap<ClassifyingModel>(batching.model);
  Values results;
  for (const auto& best : model.rank(batching.run.finish(), a[1].as<std::optional<int64_t>>())) {
    Values predictions;
    for (const auto& [label, score] : best) {
      predictions.emplace_back(record({{"label", label}, {"score", double{score}}}));
    }
    results.emplace_back(std::move(predictions));
  }
  return results;
}

const Natives encoder_natives{
    {"embedder.read",
     [](Values& a) { return handle(unwrap<Loading>(a[0]).read<EmbeddingModel>()); }},
    {"embedder.info", describe_embedder},
    {"embedder.start", start_embedding},
    {"embedder.finish", finish_embedding},
    {"classifier.read",
     [](Values& a) { return handle(unwrap<Loading>(a[0]).read<ClassifyingModel>()); }},
    {"classifier.info", describe_classifier},
    {"classifier.fit", fit_image},
    {"classifier.start", start_classifying},
    {"classifier.finish", finish_classifying},
    {"batches.advance", [](Values& a) { return Value(unwrap<Batching>(a[0]).advance()); }},
};

}  // namespace
}  // namespace weft::web
