#pragma once

// Operations by name: Weft's functions and layers, and the user's own. There is one registry for
// the process, and any thread may use it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/registry/operation.h"

namespace weft::registry {

/// In alphabetical order.
std::vector<std::string> names();
bool contains(std::string_view name);
/// A built-in one is also found by its path. Raises ValueError, listing the near names.
Operation get(std::string_view name);
/// Its name and signature: "tril(x: Array, k: int = 0) -> Array".
std::string describe(std::string_view name);

/// `call("softmax", {x}, {{"dim", -1}}).array()`. With a `device`, it runs there.
Value call(std::string_view name, Values positional, NamedValues named = {},
           const std::optional<Device>& device = {});

/// Raises ValueError if the name is taken.
void add(std::string_view name, const Operation& operation);
/// Raises ValueError unless the name is taken. Only later look-ups see the change: pipelines keep
/// what they were built with, and Weft's own functions and models never use the registry.
void replace(std::string_view name, const Operation& operation);
/// Raises ValueError unless the name is taken.
void remove(std::string_view name);
/// Brings back a built-in one that was replaced or removed.
void restore(std::string_view name);

/// Weft's own operation of this name or path, whatever has taken its place.
Operation builtin(std::string_view name);

}  // namespace weft::registry
