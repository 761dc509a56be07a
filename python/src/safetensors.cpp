#include "weft/safetensors.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "binding.h"

namespace weft::python {

void bind_safetensors(nb::module_& module) {
  using Path = const std::filesystem::path&;
  using Arrays = std::map<std::string, Array>;
  module.def(
      "save_safetensors",
      [](Path path, const Arrays& arrays, const std::optional<Metadata>& metadata) {
        save_safetensors(path, {arrays.begin(), arrays.end()}, metadata.value_or(Metadata()));
      },
      "path"_a, "arrays"_a, "metadata"_a = nb::none(), nb::call_guard<WithoutGil>(),
      "Writes named arrays. A failure or a kill leaves the old file as it was.");
  module.def(
      "load_safetensors",
      [](Path path, const Device& device) {
        const NamedArrays arrays = load_safetensors(path, device);
        return Arrays(arrays.begin(), arrays.end());
      },
      "path"_a, "device"_a = nb::none(), nb::call_guard<WithoutGil>(),
      "The arrays of a file, or of a folder with model.safetensors or its shards, by name.");
  module.def("safetensors_metadata", safetensors_metadata, "path"_a,
             "The text that was saved beside the arrays.");
}

}  // namespace weft::python
