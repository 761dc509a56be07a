#include "cli/workloads.h"

#include <algorithm>
#include <array>

#include "cli/loading.h"
#include "io/json.h"
#include "weft/classify.h"
#include "weft/embed.h"
#include "weft/hub.h"
#include "weft/nn/convolution.h"
#include "weft/nn/functional.h"
#include "weft/ops.h"
#include "weft/random.h"

namespace weft::cli {
namespace {

constexpr int64_t prefill_tokens = 512;
constexpr int64_t decoded_tokens = 4;
constexpr int64_t encoder_tokens = 128;
constexpr int64_t image_side = 224;
constexpr std::array<int64_t, 2> encoder_batches{1, 32};

Workload language_workload(const LanguageModel& model) {
  const int64_t length = std::min(prefill_tokens, model.info().context_length - decoded_tokens);
  return {model.device(), [model, prompt = std::vector<int32_t>(static_cast<size_t>(length))] {
            generate(model, prompt,
                     {.max_tokens = decoded_tokens, .temperature = 0, .ignore_eos = true});
          }};
}

/// The work is made of ids, so it needs no tokenizer.
template <class Model>
Model load_without_tokenizer(const ModelArguments& arguments) {
  ProgressLine line;
  LoadOptions options = load_options(arguments, line);
  options.load_tokenizer = false;
  return Model::from_pretrained(arguments.name, options);
}

template <class Model>
Workload encoder_workload(const Model& model, const Array& input) {
  std::vector<Array> batches;
  batches.reserve(encoder_batches.size());
  for (const int64_t size : encoder_batches) {
    batches.push_back(stack(std::vector<Array>(static_cast<size_t>(size), input)));
  }
  eval(batches);
  return {model.device(), [model, batches] {
            for (const Array& batch : batches) eval(model.forward(batch));
          }};
}

Array example_ids(const io::Json& config, const Device& device) {
  // RoBERTa keeps two positions for itself.
  const int64_t positions = config.get<int64_t>("max_position_embeddings", 512) - 2;
  return zeros({std::min(encoder_tokens, positions)}, i32, device);
}

Array example_pixels(const Classifier& model) {
  return model.preprocess(
      Image(std::vector<uint8_t>(3 * image_side * image_side), image_side, image_side));
}

/// Whether the checkpoint was saved from a class of transformers whose name ends so.
bool was_saved_as(const io::Json& config, std::string_view ending) {
  const auto names = config.find("architectures");
  return names && std::ranges::any_of(names->items(), [ending](const io::Json& name) {
           return name.as<std::string_view>().ends_with(ending);
         });
}

}  // namespace

Workload model_workload(const ModelArguments& arguments) {
  const auto config = io::Json::from_file(hub::Repository(arguments.name).file("config.json"));
  if (was_saved_as(config, "ForCausalLM") || was_saved_as(config, "LMHeadModel")) {
    return language_workload(load_without_tokenizer<LanguageModel>(arguments));
  }
  if (was_saved_as(config, "Classification")) {
    const auto model = load_without_tokenizer<Classifier>(arguments);
    return encoder_workload(
        model, model.takes_images() ? example_pixels(model) : example_ids(config, model.device()));
  }
  const auto model = load_without_tokenizer<Embedder>(arguments);
  return encoder_workload(model, example_ids(config, model.device()));
}

Workload common_workload(const Device& device, DType dtype) {
  // A software driver would take hours over a GPU's sizes.
  const DeviceKind kind = device.info().kind;
  const int64_t shrink = kind == DeviceKind::software_gpu || kind == DeviceKind::cpu ? 32 : 1;
  const auto operand = [&](const Shape& shape) {
    Array values = random::normal(random::key(0), shape, dtype, device);
    eval(values);
    return values;
  };
  std::vector<std::function<Array()>> products;
  for (const int64_t rows : {1, 16, 128, 512, 2048}) {
    for (const int64_t columns : {1024 / shrink, 4096 / shrink}) {
      for (const int64_t depth : {1024 / shrink, 4096 / shrink}) {
        products.emplace_back(
            [x = operand({std::max<int64_t>(rows / shrink, 1), depth}),
             weight = operand({columns, depth})] { return nn::linear(x, weight); });
      }
    }
  }
  for (const int64_t batch : {int64_t{1}, 32 / shrink}) {
    // Each stage of an image model halves the side and doubles the channels, which are stored last.
    for (int64_t side = 56, channels = 64 / shrink; side >= 7; side /= 2, channels *= 2) {
      products.emplace_back([x = operand({batch, side, side, channels}),
                             weight = operand({channels, 3, 3, channels})] {
        return nn::conv2d(permute_dims(x, {0, 3, 1, 2}), permute_dims(weight, {0, 3, 1, 2}), {},
                          {.padding = 1});
      });
    }
  }
  // In one plan, whose kernels compile in parallel.
  return {device, [products] {
            std::vector<Array> results(products.size());
            std::ranges::transform(products, results.begin(),
                                   [](const auto& make) { return make(); });
            eval(results);
          }};
}

}  // namespace weft::cli
