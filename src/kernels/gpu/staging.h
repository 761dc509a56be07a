#pragma once

#include <functional>

#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {

/// Moves a block from a buffer to shared memory through the group's registers, so that the next
/// block can be on its way while this one is used. A line is what lies together in the buffer, and
/// each thread takes pieces of 16 bytes from the lines.
class Staging {
 public:
  /// Gives some elements of a line from `offset` on: a power of two, and at most 16 bytes.
  using Read = std::function<Values(Value line, Value offset)>;

  Staging(DType dtype, uint32_t lines, uint32_t line_length);

  void fetch(const Read& read) const;
  /// Writes the fetched lines `stride` elements apart.
  void write(const Span& shared, uint32_t start, uint32_t stride) const;
  /// The same, but as columns.
  void write_transposed(const Span& shared, uint32_t start, uint32_t stride) const;

 private:
  void for_each_piece(
      const std::function<void(size_t piece, Value line, Value offset)>& body) const;

  DType dtype_;
  uint32_t lines_;
  uint32_t line_length_;
  std::vector<Variables> pieces_;
};

/// `values` if `keep`, else zeros. It selects whole words, so that packed values stay packed.
Values zero_unless(Value keep, const Values& values, DType dtype);

}  // namespace weft::kernels::gpu
