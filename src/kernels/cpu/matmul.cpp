#include <algorithm>
#include <limits>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/operand.h"
#include "kernels/job_queries.h"

namespace weft::kernels::cpu {
namespace {

/// A panel this deep fits the L1 cache. Large tiles spread the cost of packing. Only the depth
/// decides how sums round, so the tiles may follow the machine.
constexpr int64_t most_block_depth = 384;
/// Whole cache lines, and whole groups of quantised weights.
constexpr int64_t depth_multiple = 128;
constexpr int64_t most_tile_rows = 528;
constexpr int64_t most_tile_columns = 512;
/// Lines that are a multiple of this many bytes apart compete for the same cache sets.
constexpr int64_t cache_period = 4096;
/// Added to strides, so that rows do not fall into the same cache sets.
constexpr int64_t padding = 16;
/// Multiplications and additions that take as long as one simple operation on an element.
constexpr int64_t products_per_operation = 4;

/// The size that cuts `extent` evenly into `pieces`, or fewer.
int64_t piece_size(int64_t extent, int64_t pieces, int64_t multiple) {
  return round_up(divide_up(extent, pieces), multiple);
}

struct TileSize {
  int64_t rows = 0;
  int64_t columns = 0;
};

/// The tile with which the threads finish `batch` results of size `whole` soonest.
TileSize choose_tile(int64_t batch, TileSize whole, int64_t panel_width) {
  // Copying an element of either side takes as long as this many products.
  constexpr int64_t copy_cost = 12;
  const int64_t extra_cuts = std::min<int64_t>(thread_count(), 64);
  TileSize best;
  int64_t best_time = std::numeric_limits<int64_t>::max();
  for (int64_t down = 0; down < extra_cuts; ++down) {
    for (int64_t across = 0; across < extra_cuts; ++across) {
      const TileSize tile{
          piece_size(whole.rows, divide_up(whole.rows, most_tile_rows) + down, 2),
          piece_size(whole.columns, divide_up(whole.columns, most_tile_columns) + across,
                     panel_width)};
      const int64_t tiles =
          batch * divide_up(whole.rows, tile.rows) * divide_up(whole.columns, tile.columns);
      const int64_t time =
          divide_up(tiles, thread_count()) * (tile.rows + copy_cost) * (tile.columns + copy_cost);
      if (time >= best_time) continue;
      best = tile;
      best_time = time;
    }
  }
  return best;
}

/// Each tile of the result is summed by one thread, block by block, and then goes to the stores.
class Matmul {
 public:
  Matmul(const Job& job, const MatmulAxes& axes)
      : batch_(job, axes.batch),
        rows_(job, axes.rows),
        columns_(job, axes.columns),
        inner_(job, job.inner),
        dot_(terms_of_kind(job, Term::Kind::dot)[0]),
        dtype_(job.terms[dot_].dtype),
        left_(job, job.terms[dot_].args[0], rows_, inner_),
        right_(job, job.terms[dot_].args[1], columns_, inner_),
        writer_(job, columns_),
        terms_(job.terms.size()),
        routines_(&product_routines(lane_dtype(dtype_))),
        block_depth_(piece_size(inner_.extent(), divide_up(inner_.extent(), most_block_depth),
                                depth_multiple)),
        tile_(choose_tile(batch_.extent(), {rows_.extent(), columns_.extent()},
                          routines_->panel_width)),
        row_tiles_(divide_up(rows_.extent(), tile_.rows)),
        column_tiles_(divide_up(columns_.extent(), tile_.columns)) {}

  void operator()(const Call& call) const {
    const int64_t work =
        tile_.rows * tile_.columns * (inner_.extent() / products_per_operation + 1);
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
    const int64_t depth = std::min(block_depth_, inner_.extent());
    const int64_t stride = tile_.columns + padding;
    return {scratch.take((tile_.rows + padding) * (depth + padding) * size),
            scratch.take(depth * tile_.columns * size),
            scratch.take(depth * tile_.columns * size),
            {scratch.take((tile_.rows + register_rows) * stride * size), stride}};
  }

  void run_tile(Frame& frame, const Room& room, int64_t tile) const {
    const Range rows = rows_.all().piece(tile % row_tiles_, tile_.rows);
    const Range columns = columns_.all().piece(tile / row_tiles_ % column_tiles_, tile_.columns);
    Point point{};
    batch_.place(tile / row_tiles_ / column_tiles_, point);
    inner_.all().for_each_piece(block_depth_, [&](Range depth) {
      const LeftBlock left = left_block(frame, point, rows, depth, room.left);
      if (right_.along_inner) {
        multiply_columns(left, right_.operand.view(frame, point, columns, depth, room.right), room,
                         depth.first > 0);
      } else {
        const Lines right = right_.operand.view(frame, point, depth, columns, room.right);
        product_routines(right.dtype).pack_rows(right, room.panels);
        routines_->multiply(left, room.panels, columns.count, room.sums, depth.first > 0, {});
      }
    });
    write(frame, point, rows, columns, room.sums);
  }

  /// Each panel is used as soon as it is packed, while the next comes in from memory.
  void multiply_columns(const LeftBlock& left, const Lines& right, const Room& room,
                        bool add) const {
    const int64_t width = routines_->panel_width;
    for (int64_t first = 0; first < right.count; first += width) {
      const Lines lines = right.some(first, width);
      const Sums sums{static_cast<std::byte*>(room.sums.data) + first * lane_size(dtype_),
                      room.sums.stride};
      product_routines(right.dtype).pack_columns(lines, room.panels);
      routines_->multiply(left, room.panels, lines.count, sums, add,
                          right.some(first + width, width));
    }
  }

  LeftBlock left_block(Frame& frame, const Point& point, Range rows, Range depth,
                       void* room) const {
    if (!left_.along_inner) {
      left_.operand.copy(frame, point, depth, rows, room, rows.count + padding);
      return {room, rows.count, depth.count, 1, rows.count + padding};
    }
    std::optional<Lines> lines = left_.operand.in_place(frame, point, rows, depth);
    if (!lines || itemsize(lines->dtype) < 4 ||
        lines->stride * itemsize(lines->dtype) % cache_period == 0) {
      lines = left_.operand.copy(frame, point, rows, depth, room, depth.count + padding);
    }
    return {lines->data, rows.count, depth.count, lines->stride, 1};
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
  int64_t block_depth_;
  TileSize tile_;
  int64_t row_tiles_;
  int64_t column_tiles_;
};

}  // namespace

Kernel matmul_kernel(const Job& job) { return Matmul(job, matmul_axes(job)); }

}  // namespace weft::kernels::cpu
