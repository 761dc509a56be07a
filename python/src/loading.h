#pragma once

// What the bindings of published models share.

#include <functional>

#include "binding.h"
#include "core/format.h"
#include "pickling.h"
#include "weft/loading.h"

namespace weft::python {

/// A `str` or an `os.PathLike`.
bool is_path(nb::handle object);
std::string to_path(nb::handle path);

/// Calls `callback(done, total)`, which must outlive the result. Empty for None.
std::function<bool(int64_t, int64_t)> count_callback(nb::handle callback);

using QuantizationName = std::optional<std::string>;

/// Ctrl-C stops a download or a load under these options.
LoadOptions load_options(const Device& device, std::optional<DType> dtype, std::string revision,
                         bool load_tokenizer, nb::handle on_progress,
                         const QuantizationName& quantize);

/// `name` is the Python class's.
template <class Model>
void def_from_pretrained(nb::class_<Model>& type, const char* name) {
  const std::string signature = weft::format(
      "def from_pretrained(model: str | os.PathLike[str], *, device: weft._core.Device | str | "
      "None = None, dtype: weft._core.DType | numpy.typing.DTypeLike | None = None, revision: str "
      "= 'main', load_tokenizer: bool = True, on_progress: collections.abc.Callable[[int, int], "
      "object] | None = None, quantize: str | None = None) -> weft._core.{}",
      name);
  type.def_static(
      "from_pretrained",
      [](nb::handle model, const Device& device, std::optional<DType> dtype, std::string revision,
         bool load_tokenizer, nb::handle on_progress, const QuantizationName& quantize) {
        const std::string path = to_path(model);
        const LoadOptions options =
            load_options(device, dtype, std::move(revision), load_tokenizer, on_progress, quantize);
        const FileLog log;
        Model loaded = without_gil([&] { return Model::from_pretrained(path, options); });
        nb::dict kept;
        kept["dtype"] = dtype;
        kept["load_tokenizer"] = load_tokenizer;
        kept["quantize"] = quantize;
        return with_origin(nb::cast(std::move(loaded)), log, kept);
      },
      "model"_a, nb::kw_only(), "device"_a = nb::none(), "dtype"_a = nb::none(),
      "revision"_a = "main", "load_tokenizer"_a = true, "on_progress"_a = nb::none(),
      "quantize"_a = nb::none(), nb::sig(signature.c_str()),
      "From a folder or a Hugging Face name. `dtype` is the checkpoint's by default. "
      "`quantize` is \"int8\" or \"int4\", for any model but ResNet.\n\n"
      "`on_progress(done, total)` counts the bytes of each download, and then those loaded.");
}

}  // namespace weft::python
