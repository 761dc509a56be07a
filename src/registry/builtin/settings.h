#pragma once

#include "weft/nn/setting.h"
#include "weft/registry/value.h"

namespace weft::registry {

Value value_of(const nn::Setting& setting);
/// Raises TypeError for what no layer takes.
nn::Setting setting_of(const Value& value);

}  // namespace weft::registry
