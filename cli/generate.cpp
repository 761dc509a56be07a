#include "cli/generate.h"

#include <algorithm>
#include <chrono>

#include "cli/loading.h"
#include "cli/output.h"
#include "cli/progress.h"

namespace weft::cli {
namespace {

JsonObject report_generation(const LoadedModel& loaded, const Generation& generation,
                             const DeviceCounters& first) {
  const auto& [model, load_seconds] = loaded;
  const DeviceCounters last = model.device().counters();
  const auto steps = static_cast<double>(std::max<size_t>(generation.tokens.size(), 2) - 1);
  return JsonObject()
      .add("text", generation.text)
      .add("prompt_tokens", generation.prompt_tokens)
      .add("cached_tokens", generation.cached_tokens)
      .add("tokens", generation.tokens)
      .add("device", model.device().id())
      .add("prefill_tokens_per_s", generation.prefill_tokens_per_s())
      .add("decode_tokens_per_s", generation.decode_tokens_per_s())
      .add("finish_reason", to_string(*generation.finish_reason))
      .add("device_name", model.device().info().name)
      .add("dtype", to_string(model.info().dtype))
      .add("quantize", model.info().quantization ? to_string(*model.info().quantization) : "none")
      .add("layers", model.info().layers)
      .add("temperature", generation.sampling.temperature)
      .add("top_k", generation.sampling.top_k)
      .add("top_p", generation.sampling.top_p)
      .add("repetition_penalty", generation.sampling.repetition_penalty)
      .add("seed", generation.seed)
      .add("load_seconds", load_seconds)
      .add("first_token_seconds", generation.warm_up_seconds + generation.prefill_seconds)
      .add("weight_bytes", model.info().weight_bytes)
      .add("kv_cache_bytes", generation.cache_bytes)
      .add("peak_memory_bytes", model.device().memory().peak)
      .add("dispatches_per_token", static_cast<double>(last.dispatches - first.dispatches) / steps)
      .add("plans_built_while_decoding", last.plans_built - first.plans_built)
      .add("kernels_compiled_while_decoding", last.kernels_compiled - first.kernels_compiled);
}

}  // namespace

LoadedModel load_language_model(const ModelArguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  auto model = load<LanguageModel>(arguments);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return {std::move(model), time.count()};
}

void print_generation(const LoadedModel& loaded, GenerateOptions options, bool json,
                      const std::function<Generation(GenerateOptions)>& generate) {
  const Device& device = loaded.model.device();
  ProgressLine line;
  options.on_progress = [&line](int64_t done, int64_t total) {
    line.show("Reading the prompt", done, total, format("{} / {} tokens", done, total));
    return !interrupted();
  };
  std::optional<DeviceCounters> at_first_token;
  options.on_token = [&](const Token& token) {
    if (!at_first_token) at_first_token = device.counters();
    if (!json) print(token.text);
    return !interrupted();
  };
  const Generation generation = generate(std::move(options));
  line.erase();
  if (json) {
    return print(report_generation(loaded, generation, at_first_token.value_or(device.counters())));
  }
  print("\n");
  if (generation.finish_reason == FinishReason::context_full) {
    print_error(format("Stopped at the end of the model's context of {} tokens.",
                       loaded.model.info().context_length));
  }
}

int run_generate(const GenerateArguments& arguments) {
  arguments.options.validate();
  catch_interrupt();
  const LoadedModel loaded = load_language_model(arguments.model);
  print_generation(loaded, arguments.options, arguments.json, [&](GenerateOptions options) {
    return generate(loaded.model, arguments.prompt, std::move(options));
  });
  return interrupted() ? interrupted_status : 0;
}

}  // namespace weft::cli
