#include <algorithm>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/operand.h"

namespace weft::kernels::cpu {
namespace {

/// A panel this deep fits the L1 cache, and a block of the left side the L2. Large tiles spread the
/// cost of packing. Only the depth decides how sums round, so the tiles may follow the machine.
constexpr int64_t block_depth = 256;
constexpr int64_t most_tile_rows = 264;
constexpr int64_t most_tile_columns = 512;
constexpr int64_t least_tile_size = 64;
/// Added to strides, so that rows do not fall into the same cache sets.
constexpr int64_t padding = 16;
/// Multiplications and additions that take as long as one simple operation on an element.
constexpr int64_t products_per_operation = 4;

int dot_term(const Job& job) {
  return static_cast<int>(std::ranges::find(job.terms, Term::Kind::dot, &Term::kind) -
                          job.terms.begin());
}

/// The size that cuts `extent` evenly into pieces of at most `most`, and into `wanted` if it can.
int64_t tile_size(int64_t extent, int64_t most, int64_t wanted, int64_t multiple) {
  const int64_t pieces =
      std::max(divide_up(extent, most), std::min(wanted, extent / least_tile_size));
  return round_up(divide_up(extent, pieces), multiple);
}

/// Each tile of the result is summed by one thread, block by block, and then goes to the stores.
class Matmul {
 public:
  Matmul(const Job& job, const MatmulAxes& axes)
      : batch_(job, axes.batch),
        rows_(job, axes.rows),
        columns_(job, axes.columns),
        inner_(job, job.inner),
        dot_(dot_term(job)),
        dtype_(job.terms[dot_].dtype),
        left_(job, job.terms[dot_].args[0], rows_, inner_),
        right_(job, job.terms[dot_].args[1], columns_, inner_),
        writer_(job, columns_),
        terms_(job.terms.size()),
        routines_(&product_routines(lane_dtype(dtype_))) {
    const int64_t wanted = divide_up(2 * thread_count(), batch_.extent());
    tile_columns_ = tile_size(columns_.extent(), most_tile_columns,
                              divide_up(wanted, divide_up(rows_.extent(), most_tile_rows)),
                              routines_->panel_width);
    column_tiles_ = divide_up(columns_.extent(), tile_columns_);
    tile_rows_ =
        tile_size(rows_.extent(), most_tile_rows, divide_up(wanted, column_tiles_), register_rows);
    row_tiles_ = divide_up(rows_.extent(), tile_rows_);
  }

  void operator()(const Call& call) const {
    const int64_t work =
        tile_rows_ * tile_columns_ * (inner_.extent() / products_per_operation + 1);
    share_out(batch_.extent() * column_tiles_ * row_tiles_, work, [&](Range tiles) {
      Scratch scratch;
      Frame frame(call, terms_, scratch);
      const Room room = take_room(scratch);
      for (int64_t tile = tiles.first; tile < tiles.end(); ++tile) run_tile(frame, room, tile);
    });
  }

 private:
  struct Room {
    std::byte* left;
    std::byte* right;
    std::byte* panels;
    Sums sums;
  };

  Room take_room(Scratch& scratch) const {
    const int64_t size = lane_size(dtype_);
    const int64_t depth = std::min(block_depth, inner_.extent());
    const int64_t stride = tile_columns_ + padding;
    return {scratch.take((tile_rows_ + padding) * (depth + padding) * size),
            scratch.take(depth * tile_columns_ * size),
            scratch.take(depth * tile_columns_ * size),
            {scratch.take(tile_rows_ * stride * size), stride}};
  }

  void run_tile(Frame& frame, const Room& room, int64_t tile) const {
    const Range rows = rows_.all().piece(tile % row_tiles_, tile_rows_);
    const Range columns = columns_.all().piece(tile / row_tiles_ % column_tiles_, tile_columns_);
    Point point{};
    batch_.place(tile / row_tiles_ / column_tiles_, point);
    inner_.all().for_each_piece(block_depth, [&](Range depth) {
      const Lines right = right_.view(frame, point, columns, depth, room.right);
      const ProductRoutines& packer = product_routines(right.dtype);
      (right_.along_inner ? packer.pack_columns : packer.pack_rows)(right, room.panels);
      routines_->multiply(copy_left(frame, point, rows, depth, room.left), room.panels,
                          columns.count, room.sums, depth.first > 0);
    });
    write(frame, point, rows, columns, room.sums);
  }

  LeftBlock copy_left(Frame& frame, const Point& point, Range rows, Range depth, void* room) const {
    if (left_.along_inner) {
      left_.operand.copy(frame, point, rows, depth, room, depth.count + padding);
      return {room, rows.count, depth.count, depth.count + padding, 1};
    }
    left_.operand.copy(frame, point, depth, rows, room, rows.count + padding);
    return {room, rows.count, depth.count, 1, rows.count + padding};
  }

  void write(Frame& frame, Point point, Range rows, Range columns, Sums sums) const {
    for (int64_t row = 0; row < rows.count; ++row) {
      rows_.place(rows.first + row, point);
      columns.for_each_piece(strip_length, [&](Range strip) {
        const int64_t lane = row * sums.stride + strip.first - columns.first;
        void* lanes = static_cast<std::byte*>(sums.data) + lane * lane_size(dtype_);
        wrap_lanes(dtype_, lanes, strip.count);
        frame.set(dot_, lanes);
        writer_.run(frame, point, strip);
      });
    }
  }

  Axes batch_;
  Axes rows_;
  Axes columns_;
  Axes inner_;
  int dot_;
  DType dtype_;
  Factor left_;
  Factor right_;
  Writer writer_;
  size_t terms_;
  const ProductRoutines* routines_;
  int64_t tile_rows_ = 0;
  int64_t tile_columns_ = 0;
  int64_t row_tiles_ = 0;
  int64_t column_tiles_ = 0;
};

}  // namespace

Kernel matmul_kernel(const Job& job) { return Matmul(job, matmul_axes(job)); }

}  // namespace weft::kernels::cpu
