#pragma once

// WGSL promises that workgroup variables start as zeros, and wgpu-native leaves them as they are.
// So a user's entry point gets a call, on its own first line, of a function that clears them.

#include <string>

#include "custom/shader/wgsl_types.h"

namespace weft::custom::shader {

/// New text for a part of the source, which may be an empty one.
struct Edit {
  std::string_view part;
  std::string text;
};

/// The variables' types have a layout. `threads` is 0 if the size of the group is not known.
std::vector<Edit> edits_to_zero(std::span<const Declaration* const> variables,
                                const Declaration& entry_point, uint64_t threads, WgslTypes& types,
                                std::string_view source);

}  // namespace weft::custom::shader
