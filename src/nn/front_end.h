#pragma once

// What the bindings to other languages need of layers, besides the public headers.

#include <string>
#include <string_view>

#include "weft/nn/builder.h"

namespace weft::nn {

struct Access {
  /// A layer with no members yet, for restoring a copy.
  static Layer bare_layer(std::string_view kind, const Settings& settings);
  static std::string describe_next(const ModelBuilder& builder, std::string_view kind) {
    return builder.describe_next(kind);
  }
};

}  // namespace weft::nn
