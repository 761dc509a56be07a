#pragma once

#include "io/json.h"
#include "text/normalizer.h"

namespace weft::text {

/// The "Precompiled" normalizer: SentencePiece's table of replacements, given in base64.
Normalizer read_character_map(const io::Json& json);

}  // namespace weft::text
