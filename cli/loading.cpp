#include "cli/loading.h"

#include <csignal>

namespace weft::cli {
namespace {

volatile std::sig_atomic_t interrupt_seen = 0;

}  // namespace

void catch_interrupt() {
  interrupt_seen = 0;
  std::signal(SIGINT, [](int) {
    interrupt_seen = 1;
    std::signal(SIGINT, SIG_DFL);
  });
}

bool interrupted() { return interrupt_seen != 0; }

LoadOptions load_options(const ModelArguments& arguments, ProgressLine& line) {
  const auto on_progress = [&line](const LoadProgress& progress) {
    const bool downloading = progress.stage == LoadProgress::Stage::downloading;
    std::string amount = format_bytes(progress.done);
    if (progress.total > 0) amount += " / " + format_bytes(progress.total);
    line.show(downloading ? format("Downloading {}", progress.file) : "Loading", progress.done,
              progress.total, amount);
    return !interrupted();
  };
  std::optional<DType> dtype;
  if (arguments.dtype) dtype = parse_dtype(*arguments.dtype);
  std::optional<Quantization> quantization;
  if (arguments.quantize) quantization = parse_quantization(*arguments.quantize);
  return {.device = open_device(arguments.device),
          .dtype = dtype,
          .on_progress = on_progress,
          .quantize = quantization};
}

}  // namespace weft::cli
