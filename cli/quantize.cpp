#include "weft/quantize.h"

#include "cli/loading.h"
#include "cli/output.h"

namespace weft::cli {

int run_quantize(const QuantizeArguments& arguments) {
  catch_interrupt();
  ProgressLine line;
  const ModelInfo info =
      quantize(arguments.model.name, arguments.folder, load_options(arguments.model, line));
  line.erase();
  const std::string_view kind = to_string(info.quantization.value());
  if (arguments.json) {
    print(JsonObject()
              .add("folder", arguments.folder)
              .add("quantize", kind)
              .add("dtype", to_string(info.dtype))
              .add("weight_bytes", info.weight_bytes));
  } else {
    print(weft::format("Saved {} of {} weights in {}\n", format_bytes(info.weight_bytes), kind,
                       arguments.folder));
  }
  return 0;
}

}  // namespace weft::cli
