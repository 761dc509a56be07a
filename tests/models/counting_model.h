#pragma once

#include <cstdint>

#include "weft/language_model.h"

namespace weft::testing {

inline constexpr int32_t counting_vocabulary = 16;
inline constexpr int32_t counting_eos = 15;
inline constexpr int64_t counting_context = 2048;

/// A one-layer Llama with no tokenizer, whose likeliest token is the last plus one. Its layer adds
/// a little, so that the logits also depend on the earlier tokens.
LanguageModel load_counting_model(LoadOptions options);

}  // namespace weft::testing
