#pragma once

// Named arrays in the safetensors format, as PyTorch's `safetensors` package reads and writes it.

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "weft/array.h"

namespace weft {

using NamedArrays = std::vector<std::pair<std::string, Array>>;
using Metadata = std::map<std::string, std::string>;

/// Reads back one array at a time, into a temporary file beside `path` that takes its name once it
/// is whole and on the disk. So a failure or a kill leaves the old file as it was.
void save_safetensors(const std::filesystem::path& path, const NamedArrays& arrays,
                      const Metadata& metadata = {});

/// The arrays, sorted by name. `path` may also be a folder with model.safetensors or its shards.
NamedArrays load_safetensors(const std::filesystem::path& path, const Device& device = {});

/// The header's `__metadata__`. No array is read.
Metadata safetensors_metadata(const std::filesystem::path& path);

}  // namespace weft
