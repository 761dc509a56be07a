#pragma once

#include "weft/nn/setting.h"
#include "weft/registry/signature.h"

namespace weft::registry {

Value value_of(const nn::Setting& setting);
/// Raises TypeError for what no layer takes.
nn::Setting setting_of(const Value& value);

/// Integers, in which None keeps an axis as it is.
std::vector<int64_t> sizes_in(const Values& list);
/// What a setting with this default may be. The layer checks the rest itself.
std::vector<Kind> kinds_like(const Value& usual);

}  // namespace weft::registry
