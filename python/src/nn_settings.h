#pragma once

// A layer's arguments, to and from Python. `kind` names the layer in errors.

#include "binding.h"
#include "weft/nn/layers.h"

namespace weft::python {

using SettingsDict = nb::typed<nb::dict, nb::str, nb::any>;

nn::Setting to_setting(const std::string& kind, const std::string& name, nb::handle value);
nn::Settings to_settings(const std::string& kind, const nb::dict& values);
SettingsDict to_dict(const nn::Settings& settings);

inline nn::Placement placement(const std::optional<Device>& device, std::optional<DType> dtype) {
  return {device, dtype.value_or(f32)};
}

}  // namespace weft::python
