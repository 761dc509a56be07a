#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/description.h"

namespace weft::text {

/// The part of a tokenizer that holds the vocabulary: added tokens, normalizer, pre-tokenizer and
/// model. In a browser, a JavaScript library is that part.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// Of valid UTF-8, with no special tokens around it.
  virtual std::vector<int32_t> encode(std::string_view input) const = 0;

  virtual std::optional<int32_t> id_of(std::string_view token) const = 0;
  virtual std::optional<std::string> token_of(int32_t id) const = 0;
  /// Added tokens included.
  virtual int32_t size() const = 0;
};

std::unique_ptr<Encoder> make_encoder(const Description& description);

}  // namespace weft::text
