#pragma once

#include <cstdint>

#include "ops/run_time_key.h"
#include "weft/generate.h"

namespace weft::models {

/// Drawn in place of a token from logits that hold NaN or have overflowed.
inline constexpr int32_t no_token = -1;

/// The user's choices, completed from the model's as `GenerateOptions` describes.
Sampling choose_sampling(const GenerateOptions& options, const Sampling& recommended);

/// Throws `ValueError` for a value out of range.
void check_sampling(const Sampling& sampling);

/// Makes the tokens where `seen` holds less likely, as transformers' `repetition_penalty` does.
Array penalize(const Array& logits, const Array& seen, double penalty);

/// Draws an i32 token from each row of `logits`, on the device: (rows, vocabulary) to (rows,).
Array sample(const Array& logits, const Sampling& sampling, const ops::RunTimeKey& key);

}  // namespace weft::models
