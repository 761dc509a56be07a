#pragma once

// The inner loops, compiled for each instruction set and chosen at run time. Keeping them behind
// these tables leaves the rest of the kernels plain C++ that is compiled once.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/dtype.h"

namespace weft::kernels::cpu {

struct StripRoutines {
  /// From dense elements of a type of 1 or 2 bytes to lanes, and back.
  void (*widen)(DType dtype, const void* elements, int64_t count, void* lanes);
  void (*narrow)(DType dtype, const void* lanes, int64_t count, void* elements);
  /// Repeats the `size` bytes (1, 2, 4 or 8) at `value`.
  void (*fill)(const void* value, int64_t size, int64_t count, void* out);
  /// Writes `first + i * step`, which may wrap.
  void (*count_up)(int32_t first, int32_t step, int64_t count, int32_t* out);
  /// Starts fetching the `bytes` that lie `offset` bytes from `data`.
  void (*prefetch)(const void* data, int64_t offset, int64_t bytes);

  float (*sum)(const float* values, int64_t count);
  /// A NaN wins these four.
  float (*max)(const float* values, int64_t count);
  float (*min)(const float* values, int64_t count);
  void (*max_each)(const float* values, int64_t count, float* totals);
  void (*min_each)(const float* values, int64_t count, float* totals);
  void (*sum_each)(const float* values, int64_t count, double* totals);
  void (*round_each)(const double* totals, int64_t count, float* results);

  void (*scale)(float* values, int64_t count, float factor);
  /// Puts `otherwise` wherever the bool lane of `mask` is false.
  void (*keep_where)(const uint32_t* mask, int64_t count, float* values, float otherwise);
  /// Replaces each value, which is at most `shift`, by exp(value - shift), and gives their sum.
  float (*exponentiate)(float* values, int64_t count, float shift);
};

/// `count` dense lines of `length` elements, each `stride` elements after the last.
struct Lines {
  const void* data = nullptr;
  DType dtype = f32;
  int64_t count = 0;
  int64_t length = 0;
  int64_t stride = 0;

  /// Up to `most` lines from `first` on.
  Lines some(int64_t first, int64_t most) const {
    if (first >= count) return {};
    return {static_cast<const std::byte*>(data) + first * stride * itemsize(dtype), dtype,
            std::min(most, count - first), length, stride};
  }
};

/// Rows of lanes that results are written to, `stride` lanes apart.
struct Sums {
  void* data = nullptr;
  int64_t stride = 0;
};

/// The left side of `multiply`: lane (row, k) is at `row * row_stride + k * depth_stride`.
struct LeftBlock {
  const void* data = nullptr;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t row_stride = 0;
  int64_t depth_stride = 1;
};

/// The rows that `multiply` keeps in registers: with two vectors each, 12 of AVX2's 16. On x86-64
/// a browser's compiler keeps two of those for itself, and would spill a sixth row.
#ifdef __wasm__
inline constexpr int64_t register_rows = 5;
#else
inline constexpr int64_t register_rows = 6;
#endif

/// The pieces of matrix products whose right side has one element type. All else is lanes.
struct ProductRoutines {
  /// sums[r][n] += left[r] · right[n]
  void (*dot_lines)(const Lines& left, const Lines& right, Sums sums);
  /// sums[r] += Σ left[r][k] * right[k]
  void (*add_lines)(const Lines& left, const Lines& right, Sums sums);
  void (*add)(const void* lanes, int64_t count, void* totals);

  /// A panel holds this many columns of the right side, for one k after another.
  int64_t panel_width;
  /// Makes panels, the last one padded, from a line for each k, or for each column.
  void (*pack_rows)(const Lines& right, void* panels);
  void (*pack_columns)(const Lines& right, void* panels);
  /// Writes, or adds, left × panels to `sums`, which has room for whole panels, and for
  /// register_rows more rows.
  /// Meanwhile it fetches `ahead`, lines as long as the left side is deep, into the cache.
  void (*multiply)(const LeftBlock& left, const void* panels, int64_t columns, Sums sums, bool add,
                   const Lines& ahead);
};

/// The most values in a line of codes.
inline constexpr int64_t most_code_length = 4096;

/// `count` lines of quantised values, each `code * scale + offset`.
struct CodeLines {
  /// With 4 bits, the low halves of a group's bytes are its first half, and the high ones its
  /// second.
  const uint8_t* codes = nullptr;
  const uint32_t* scales = nullptr;  ///< For each group, an f16 scale and an f16 offset.
  int64_t count = 0;
  int64_t groups = 0;
  int64_t code_stride = 0;
  int64_t scale_stride = 0;
};

struct CodeRoutines {
  /// sums[n] += left · right[n]
  void (*dot)(const float* left, const CodeLines& right, float* sums);
  /// Writes the lines' values as f32.
  void (*expand)(const CodeLines& lines, Sums values);
};

const StripRoutines& strip_routines();

/// Null but for the groups that quantising makes of usual matrices.
const CodeRoutines* code_routines(int64_t bits, int64_t group_size);

/// For floats, and integers of 4 or 8 bytes.
const ProductRoutines& product_routines(DType dtype);

}  // namespace weft::kernels::cpu
