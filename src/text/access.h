#pragma once

// What the models need of a tokenizer beyond its public methods.

#include "text/description.h"
#include "weft/tokenizer.h"

namespace weft::text {

struct Access {
  static Tokenizer tokenizer(const Description& description);
};

inline Tokenizer read_tokenizer(io::ModelFiles& files) {
  return Access::tokenizer(Description::from_files(files));
}

/// Throws `ValueError` when there is none.
const std::string& require_chat_template(const std::optional<std::string>& source);

}  // namespace weft::text
