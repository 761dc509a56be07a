#include "loading.h"

#include "core/interrupt.h"

namespace weft::python {

bool is_path(nb::handle object) {
  return nb::isinstance<nb::str>(object) || nb::hasattr(object, "__fspath__");
}

std::string to_path(nb::handle path) {
  const nb::bytes encoded(nb::module_::import_("os").attr("fsencode")(path));
  return {encoded.c_str(), encoded.size()};
}

std::function<bool(int64_t, int64_t)> count_callback(nb::handle callback) {
  if (callback.is_none()) return {};
  return [callback](int64_t done, int64_t total) {
    const WithGil held;
    callback(done, total);
    return true;
  };
}

LoadOptions load_options(const Device& device, std::optional<DType> dtype, std::string revision,
                         bool load_tokenizer, nb::handle on_progress,
                         const QuantizationName& quantize) {
  // Always set, so that Ctrl-C ends a download.
  const auto report = [count = count_callback(on_progress)](const LoadProgress& progress) {
    check_interrupt();
    return !count ||
           count(static_cast<int64_t>(progress.done), static_cast<int64_t>(progress.total));
  };
  return {device,
          dtype,
          std::move(revision),
          load_tokenizer,
          report,
          quantize ? std::optional(parse_quantization(*quantize)) : std::nullopt};
}

}  // namespace weft::python
