#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "text/vocabulary.h"

namespace weft::text {

/// The algorithm that turns one word into tokens.
class Model {
 public:
  virtual ~Model() = default;
  virtual const Vocabulary& vocabulary() const = 0;

  /// Appends to `ids`. Threads may call it at once.
  virtual void tokenize(std::string_view word, std::vector<int32_t>& ids) const = 0;
};

std::unique_ptr<Model> read_model(const io::Json& json);

std::unique_ptr<Model> read_bpe(const io::Json& json);

}  // namespace weft::text
