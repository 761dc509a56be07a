#include <algorithm>
#include <chrono>
#include <csignal>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"

namespace weft::cli {
namespace {

volatile std::sig_atomic_t interrupted = 0;

/// The first Ctrl-C stops at the next callback. A second ends the process.
void catch_interrupt() {
  std::signal(SIGINT, [](int) {
    interrupted = 1;
    std::signal(SIGINT, SIG_DFL);
  });
}

LanguageModel load(const GenerateArguments& arguments) {
  ProgressLine line;
  const auto on_progress = [&line](const LoadProgress& progress) {
    const bool downloading = progress.stage == LoadProgress::Stage::downloading;
    std::string amount = format_bytes(progress.done);
    if (progress.total > 0) amount += " / " + format_bytes(progress.total);
    line.show(downloading ? format("Downloading {}", progress.file) : "Loading", progress.done,
              progress.total, amount);
    return interrupted == 0;
  };
  std::optional<DType> dtype;
  if (arguments.dtype) dtype = parse_dtype(*arguments.dtype);
  return LanguageModel::from_pretrained(
      arguments.model,
      {.device = open_device(arguments.device), .dtype = dtype, .on_progress = on_progress});
}

struct Run {
  Generation generation;
  DeviceCounters at_first_token;
};

Run run(const LanguageModel& model, GenerateArguments& arguments) {
  ProgressLine line;
  arguments.options.on_progress = [&line](int64_t done, int64_t total) {
    line.show("Reading the prompt", done, total, format("{} / {} tokens", done, total));
    return interrupted == 0;
  };
  std::optional<DeviceCounters> at_first_token;
  arguments.options.on_token = [&](const Token& token) {
    if (!at_first_token) at_first_token = model.device().counters();
    if (!arguments.json) print(token.text);
    return interrupted == 0;
  };
  Generation generation = generate(model, arguments.prompt, std::move(arguments.options));
  return {std::move(generation), at_first_token.value_or(model.device().counters())};
}

JsonObject report(const LanguageModel& model, const Run& run, double load_seconds) {
  const Generation& generation = run.generation;
  const DeviceCounters& first = run.at_first_token;
  const DeviceCounters last = model.device().counters();
  const auto steps = static_cast<double>(std::max<size_t>(generation.tokens.size(), 2) - 1);
  return JsonObject()
      .add("text", generation.text)
      .add("prompt_tokens", generation.prompt_tokens)
      .add("tokens", generation.tokens)
      .add("device", model.device().id())
      .add("prefill_tokens_per_s", generation.prefill_tokens_per_s())
      .add("decode_tokens_per_s", generation.decode_tokens_per_s())
      .add("finish_reason", to_string(*generation.finish_reason))
      .add("device_name", model.device().info().name)
      .add("dtype", to_string(model.info().dtype))
      .add("layers", model.info().layers)
      .add("temperature", generation.sampling.temperature)
      .add("top_k", generation.sampling.top_k)
      .add("top_p", generation.sampling.top_p)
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

int run_generate(GenerateArguments arguments) try {
  arguments.options.validate();
  catch_interrupt();
  const auto start = std::chrono::steady_clock::now();
  const LanguageModel model = load(arguments);
  const std::chrono::duration<double> load_time = std::chrono::steady_clock::now() - start;

  const Run result = run(model, arguments);
  if (arguments.json) {
    print(report(model, result, load_time.count()));
  } else {
    print("\n");
    if (result.generation.finish_reason == FinishReason::context_full) {
      print_error(format("Stopped at the end of the model's context of {} tokens.",
                         model.info().context_length));
    }
  }
  return interrupted != 0 ? interrupted_status : 0;
} catch (const Cancelled&) {
  return interrupted_status;
}

}  // namespace weft::cli
