#pragma once

#include "weft/array.h"

namespace weft::ops {

/// A matrix in 8 or 4 bits a value. Each row is cut into groups of neighbours, and a value is its
/// code times its group's scale, plus its group's offset.
class QuantizedMatrix {
 public:
  /// The form that is independent of any kernel, as in docs/quantize.md.
  struct Parts {
    /// u8 (rows, columns), or for 4 bits (rows, columns / 2), the even columns in the low halves.
    Array codes;
    Array scales, offsets;  ///< f16 (rows, groups).
  };

  /// Queues the work that lays the parts out for the kernels. Groups of 4 bits have an even size.
  QuantizedMatrix(const Parts& parts, int bits);

  /// Lazy, and fused into whatever reads it. Make it anew for each use: a held array is stored.
  Array values(DType dtype) const;
  /// The rows that the integers `indices` name, of shape (indices..., columns).
  Array rows(const Array& indices, DType dtype) const;

 private:
  /// (rows, groups, bytes). With 4 bits, the low halves of a group's bytes hold its first half, so
  /// that a run of values is a run of bytes.
  Array codes_;
  Array scales_;  ///< u32 (rows, groups, 1): the scale and the offset, which one load fetches.
  int bits_;
};

/// u8 codes of shape (rows, columns), as `Parts` holds them.
Array pack_codes(const Array& codes, int bits);

/// Finds the codes, scales and offsets that are nearest to `matrix`, by squared error. That of each
/// column counts as much as its `importance`, or alike if that is undefined.
QuantizedMatrix::Parts quantize(const Array& matrix, int bits, int64_t group_size,
                                const Array& importance = {});

}  // namespace weft::ops
