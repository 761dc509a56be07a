#include <algorithm>
#include <cstring>

#include "kernels/cpu/operand.h"
#include "kernels/cpu/reductions.h"
#include "kernels/job_queries.h"

namespace weft::kernels::cpu {
namespace {

/// The most products in a block of a sum. Most weights' lines are shorter, and so are read whole.
constexpr int64_t most_depth = 4096;
/// Weights stored by k stream well only at their full width, so threads share them by blocks of k.
constexpr int64_t shared_blocks = 8;
constexpr int64_t least_depth = 64;
/// A tile's columns: few enough that their sums stay in the L1 cache, and whole cache lines.
constexpr int64_t most_columns = 4096;
constexpr int64_t column_multiple = 32;
/// Up to this many rows each read the codes of quantised weights; more share their values.
constexpr int64_t most_coded_rows = 2;

/// Streams the weights once, straight from their buffer where it can. A tile is some columns of one
/// batch, and each thread computes the few rows of the left side for itself. Blocks of the sum are
/// added in the same order whether one thread made them or several.
class Matvec {
 public:
  Matvec(const Job& job, const MatmulAxes& axes)
      : batch_(job, axes.batch),
        rows_(job, axes.rows),
        columns_(job, axes.columns),
        spread_(job, axes.spread),
        inner_(job, job.inner),
        dots_(find_dots(job)),
        left_(job, job.terms[dots_.front().term].args[0], rows_, inner_),
        dtype_(lane_dtype(dots_.front().dtype)),
        reductions_(job, RowWalk::along),
        writer_(job, columns_),
        terms_(job.terms.size()),
        block_depth_(choose_block_depth()),
        blocks_(divide_up(inner_.extent(), block_depth_)),
        shares_blocks_(should_share_blocks()),
        tile_columns_(choose_tile_columns()),
        column_tiles_(divide_up(columns_.extent(), tile_columns_)) {}

  void operator()(const Call& call) const {
    Scratch scratch;
    const int64_t tiles = batch_.extent() * column_tiles_;
    const int64_t block_work = tile_lanes() * std::min(block_depth_, inner_.extent());
    std::byte* shared = shares_blocks_ ? scratch.take(tiles * blocks_ * tile_bytes()) : nullptr;
    if (shares_blocks_) {
      share(call, tiles * blocks_, block_work, [&](Room& room, int64_t unit) {
        sum_block(room, start_tile(room, unit / blocks_), unit % blocks_,
                  shared + unit * tile_bytes());
      });
    }
    const int64_t tile_work = blocks_ * (shares_blocks_ ? tile_lanes() : block_work);
    share(call, tiles, tile_work, [&](Room& room, int64_t number) {
      const Tile tile = start_tile(room, number);
      std::memset(room.sums, 0, tile_bytes());
      for (int64_t block = 0; block < blocks_; ++block) {
        const std::byte* sums = shares_blocks_ ? shared + (number * blocks_ + block) * tile_bytes()
                                               : sum_block(room, tile, block, room.block_sums);
        product_routines(dtype_).add(sums, tile_lanes(), room.sums);
      }
      for (int64_t row = 0; row < rows_.extent(); ++row) write(room, tile.point, row, tile.columns);
    });
  }

 private:
  struct Dot {
    int term;
    DType dtype;
    Factor weights;
  };

  struct Tile {
    Point point{};
    Range columns;
  };

  struct Room {
    std::array<Frame, matvec_max_rows> frames;  ///< Each holds its row's reduce terms.
    std::byte* left;
    std::byte* weights;
    std::byte* block_sums;
    std::byte* sums;  ///< By dot, row and column, as are those of a block.
  };

  std::vector<Dot> find_dots(const Job& job) const {
    std::vector<Dot> dots;
    for (const int id : terms_of_kind(job, Term::Kind::dot)) {
      const Term& term = job.terms[id];
      dots.push_back({id, term.dtype, Factor(job, term.args[1], columns_, inner_)});
    }
    return dots;
  }

  int64_t dot_lanes() const { return rows_.extent() * tile_columns_; }
  int64_t tile_lanes() const { return std::ssize(dots_) * dot_lanes(); }
  int64_t tile_bytes() const { return tile_lanes() * itemsize(dtype_); }
  bool is_stored_by_k() const { return !dots_.front().weights.along_inner; }

  /// The threads that the work of one batch can keep busy.
  int64_t batch_threads() const {
    const int64_t work = std::ssize(dots_) * rows_.extent() * columns_.extent() * inner_.extent();
    return std::clamp<int64_t>(work / least_task_work, 1,
                               divide_up(thread_count(), batch_.extent()));
  }

  int64_t choose_block_depth() const {
    if (!is_stored_by_k()) return most_depth;
    return std::clamp(round_up(divide_up(inner_.extent(), shared_blocks), 16), least_depth,
                      most_depth);
  }

  bool should_share_blocks() const {
    const int64_t good_width = is_stored_by_k() ? most_columns / 2 : column_multiple;
    return blocks_ > 1 && batch_threads() > 1 && columns_.extent() < batch_threads() * good_width;
  }

  /// As wide as keeps the threads equally busy.
  int64_t choose_tile_columns() const {
    const int64_t columns = columns_.extent();
    const int64_t threads = divide_up(batch_threads(), shares_blocks_ ? blocks_ : 1);
    const int64_t tiles = round_up(divide_up(columns, most_columns), threads);
    return std::min(columns, round_up(divide_up(columns, tiles), column_multiple));
  }

  template <class Body>
  void share(const Call& call, int64_t units, int64_t unit_work, const Body& body) const {
    share_out(units, unit_work, [&](Range range) {
      Scratch scratch;
      Room room = take_room(call, scratch);
      for (int64_t unit = range.first; unit < range.end(); ++unit) body(room, unit);
    });
  }

  Room take_room(const Call& call, Scratch& scratch) const {
    const int64_t size = itemsize(dtype_);
    const int64_t depth = std::min(block_depth_, inner_.extent());
    Room room{
        .left = scratch.take(rows_.extent() * depth * size),
        .weights = scratch.take(Operand::computed_lines * std::max(depth, tile_columns_) * size),
        .block_sums = scratch.take(tile_bytes()),
        .sums = scratch.take(tile_bytes())};
    std::generate_n(room.frames.begin(), rows_.extent(),
                    [&] { return Frame(call, terms_, scratch); });
    return room;
  }

  /// Finds the tile, and evaluates the reduce terms of its rows.
  Tile start_tile(Room& room, int64_t number) const {
    Tile tile{.columns = columns_.all().piece(number % column_tiles_, tile_columns_)};
    batch_.place(number / column_tiles_, tile.point);
    for (int64_t row = 0; row < rows_.extent(); ++row) {
      rows_.place(row, tile.point);
      reductions_.run(room.frames[row], tile.point);
    }
    return tile;
  }

  std::byte* sum_block(Room& room, const Tile& tile, int64_t block, std::byte* sums) const {
    const Range depth = inner_.all().piece(block, block_depth_);
    const Lines left = copy_left(room, tile.point, depth);
    std::memset(sums, 0, tile_bytes());
    for (int64_t i = 0; i < std::ssize(dots_); ++i) {
      multiply(room, dots_[i].weights, tile, left, depth,
               sums + i * dot_lanes() * itemsize(dtype_));
    }
    return sums;
  }

  Lines copy_left(Room& room, const Point& point, Range depth) const {
    for (int64_t row = 0; row < rows_.extent(); ++row) {
      left_.copy(room.frames[row], point, {row, 1}, depth,
                 room.left + row * depth.count * itemsize(dtype_), depth.count);
    }
    return {room.left, dtype_, rows_.extent(), depth.count, depth.count};
  }

  void multiply(Room& room, const Factor& weights, const Tile& tile, const Lines& left, Range depth,
                std::byte* sums) const {
    if (const CodedOperand* coded = weights.operand.coded(depth);
        coded != nullptr && left.count <= most_coded_rows) {
      return multiply_codes(room, *coded, tile, left, depth, reinterpret_cast<float*>(sums));
    }
    const bool along_inner = weights.along_inner;
    const auto add_piece = [&](const Lines& right, int64_t line, int64_t lane) {
      const int64_t k = along_inner ? lane : line;
      const int64_t column = along_inner ? line : lane;
      const Lines factors{room.left + k * itemsize(dtype_), dtype_, left.count,
                          along_inner ? right.length : right.count, left.stride};
      const ProductRoutines& routines = product_routines(right.dtype);
      (along_inner ? routines.dot_lines : routines.add_lines)(
          factors, right, {sums + column * itemsize(dtype_), tile_columns_});
    };
    weights.operand.for_each_piece(room.frames[0], tile.point, along_inner ? tile.columns : depth,
                                   along_inner ? depth : tile.columns, room.weights, add_piece);
  }

  void multiply_codes(Room& room, const CodedOperand& weights, const Tile& tile, const Lines& left,
                      Range depth, float* sums) const {
    const auto add_piece = [&](const CodeLines& right, int64_t column) {
      for (int64_t row = 0; row < left.count; ++row) {
        weights.routines().dot(static_cast<const float*>(left.data) + row * left.stride, right,
                               sums + row * tile_columns_ + column);
      }
    };
    weights.for_each_piece(room.frames[0].call(), tile.point, tile.columns, depth, add_piece);
  }

  void write(Room& room, Point point, int64_t row, Range columns) const {
    Frame& frame = room.frames[row];
    rows_.place(row, point);
    columns.for_each_piece(strip_length, [&](Range strip) {
      int64_t lane = row * tile_columns_ + strip.first - columns.first;
      for (const Dot& dot : dots_) {
        std::byte* lanes = room.sums + lane * itemsize(dtype_);
        wrap_lanes(dot.dtype, lanes, strip.count);
        frame.set(dot.term, lanes);
        lane += dot_lanes();
      }
      for (int64_t output = 0; output < spread_.extent(); ++output) {
        spread_.place(output, point);
        writer_.run(frame, point, strip);
      }
    });
  }

  Axes batch_;
  Axes rows_;
  Axes columns_;
  Axes spread_;
  Axes inner_;
  std::vector<Dot> dots_;
  Operand left_;
  DType dtype_;
  Reductions reductions_;
  Writer writer_;
  size_t terms_;
  int64_t block_depth_;
  int64_t blocks_;
  bool shares_blocks_;
  int64_t tile_columns_;
  int64_t column_tiles_;
};

}  // namespace

Kernel matvec_kernel(const Job& job) { return Matvec(job, matmul_axes(job)); }

}  // namespace weft::kernels::cpu
