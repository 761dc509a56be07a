#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/json.h"

namespace weft::text {

/// The special tokens that go around a single text.
struct Frame {
  std::vector<int32_t> before;
  std::vector<int32_t> after;
};

Frame read_post_processor(const std::optional<io::Json>& json);

}  // namespace weft::text
