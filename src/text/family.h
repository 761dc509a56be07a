#pragma once

// What transformers' tokenizer classes know that a model's files do not say.

#include "text/description.h"

namespace weft::text {

/// From the "tokenizer_class" of `settings`, or else from the model's `config.json`.
Family find_family(const io::Json& settings, io::ModelFiles& files);

/// "BPE", "Unigram" or "WordPiece".
std::string_view model_type_of(Family family);

SpecialTokens default_special_tokens(Family family);

/// The steps that the family imposes on any `tokenizer.json`.
io::Json family_steps(Family family, const io::Json& settings);

/// The `tokenizer.json` that `vocab.txt`, or `vocab.json` with `merges.txt`, amounts to.
std::optional<io::Json> convert_vocabulary(Family family, const io::Json& settings,
                                           const SpecialTokens& special_tokens,
                                           io::ModelFiles& files);

}  // namespace weft::text
