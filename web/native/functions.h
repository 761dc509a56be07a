#pragma once

#include "native/bridge.h"
#include "weft/registry/signature.h"

namespace weft::web {

/// What scripts/generate.ts makes a function and its types from.
NamedValues describe(const registry::Signature& signature);

}  // namespace weft::web
