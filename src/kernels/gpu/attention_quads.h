#pragma once

// Attention on matrix tiles whose layout is known (lang/quads.h). Scores, weights and sums never
// leave the registers, because a tile of products is laid out like a left operand.

#include "kernels/gpu/attention_splits.h"
#include "lang/quads.h"

namespace weft::kernels::gpu {

/// The threads of a quad, and the quads of a subgroup.
inline constexpr uint32_t quad_size = 4;
inline constexpr uint32_t quad_count = lang::quads::lanes / quad_size;

inline Value own_subgroup() { return lang::local_index() / lang::quads::lanes; }
inline Value own_quad() { return lang::local_index() / quad_size % quad_count; }
inline Value place_in_quad() { return lang::local_index() % quad_size; }
/// The position along a line of tiles of this thread's element `i` of it.
inline Value own_column(uint32_t i) { return place_in_quad() * 2 + (i / 2 * 8 + i % 2); }

/// Whether the device has such tiles for the problem's type, and they divide its heads.
bool suits_quads(const AttentionProblem& problem, const lang::Features& features);

/// This thread's packed share of a line of `length` elements, of which `sharers` threads take runs
/// of `run` in turn. `read` gives the run at an offset.
Values share_of_line(DType dtype, uint32_t length, uint32_t run, Value sharer, uint32_t sharers,
                     const std::function<Values(Value offset)>& read);

/// Tiles for such shares of lines that are eight apart: a list for every two lines, along them. A
/// missing last line is zero.
std::vector<Values> join_lines(Type type, const std::vector<Values>& lines);

/// The running softmax of one subgroup's rows. A thread works on `lines` of them, eight apart.
class QuadRows {
 public:
  /// Gives a tile_b, for the tile of keys `key` of a chunk and the tile `part` of a head.
  using Operand = std::function<Value(uint32_t key, uint32_t part)>;
  /// Tiles, by tile of rows and then by tile of keys.
  using Weights = std::vector<Values>;

  struct Layout {
    uint32_t lines = 1;
    uint32_t columns = 0;  ///< Of the values, that are summed.
    /// A quad's threads take the queries in runs of this length, and must take the keys alike. A
    /// tile from shared memory has runs of 2.
    uint32_t run = 2;
  };

  QuadRows(const AttentionProblem& problem, const AttentionBlock& block, Value first_row,
           const Layout& layout);

  /// Takes the `key_tiles` of keys from `first` on into the softmax.
  Weights weigh(Value first, uint32_t key_tiles, const Operand& keys) const;
  void add_values(const Weights& weights, const Operand& values) const;

  Value row(uint32_t line) const { return first_row_ + own_quad() + line * quad_count; }
  /// The sums are this thread's pairs of columns, in order.
  PartialRow result(uint32_t line) const;

 private:
  /// This thread's elements of each of its lines.
  using Lines = std::vector<Values>;

  Lines split_lines(const std::vector<Values>& tiles) const;
  Lines scores_of(Value first, const Lines& products) const;
  void raise_maxima(const Lines& scores) const;

  const AttentionBlock& block_;
  DType dtype_;
  Value first_row_;
  uint32_t lines_;
  std::vector<Values> queries_;
  Variables maxima_;
  Variables totals_;  ///< Of this thread's keys.
  std::vector<Variables> sums_;
};

struct AttentionKernel {
  std::string name;
  bool pays = false;  ///< Its blocks are of a good size for the problem and the device.
  std::function<void()> launch;
};

// For problems that `suits_quads`.
AttentionKernel stream_kernel(const AttentionProblem& problem, Launcher& launcher);
/// Those that fit the device, from the largest blocks to the smallest.
std::vector<AttentionKernel> flash_kernels(const AttentionProblem& problem, Launcher& launcher);

}  // namespace weft::kernels::gpu
