#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/json.h"

namespace weft::text {

/// Rewrites a text before it is cut into words.
using Normalizer = std::function<std::string(std::string_view)>;

/// With no `json`, the text stays as it is.
Normalizer read_normalizer(const std::optional<io::Json>& json);

}  // namespace weft::text
