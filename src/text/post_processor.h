#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/json.h"
#include "weft/tokenizer.h"

namespace weft::text {

/// A special token, or the place of one of the texts.
struct Slot {
  std::optional<int32_t> token = {};
  size_t text = 0;
  int32_t type_id = 0;
};

/// Where the special tokens go around one text, and around two.
struct PostProcessor {
  static PostProcessor prefix(int32_t first);
  static PostProcessor bert(int32_t first, int32_t separator);
  static PostProcessor roberta(int32_t first, int32_t separator);

  /// Joins the ids of one or two texts. Truncation removes their ends, or else their starts.
  Encoding apply(std::span<const std::vector<int32_t>> texts, const EncodeOptions& options,
                 bool truncate_start) const;

  std::vector<Slot> single = {{}};
  std::vector<Slot> pair = {{}, {.text = 1, .type_id = 1}};
};

PostProcessor read_post_processor(const std::optional<io::Json>& json);

}  // namespace weft::text
