#pragma once

#include <string>
#include <string_view>

#include "text/jinja/value.h"

namespace weft::text::jinja {

/// Renders the part of Jinja that chat templates use, set up as transformers sets it up.
/// A template is bounded in time, depth and size. Faults are ValueErrors that begin with the line.
std::string render(std::string_view source, const Dict& variables);

}  // namespace weft::text::jinja
