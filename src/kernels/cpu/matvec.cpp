#include <algorithm>
#include <cstring>

#include "kernels/cpu/operand.h"
#include "kernels/cpu/reductions.h"

namespace weft::kernels::cpu {
namespace {

/// Sums are blocked by this many products. Most weights' lines are shorter, and so are read whole.
constexpr int64_t block_depth = 4096;
/// Weights that have to be computed are made this many lines at a time, to stay in the cache.
constexpr int64_t computed_lines = 8;
/// A task's columns: few enough that their sums stay in the L1 cache, and whole cache lines.
constexpr int64_t most_columns = 2048;
constexpr int64_t column_multiple = 32;

/// Streams the weights once, straight from their buffer where it can. Each task takes some columns
/// of one batch, and computes the few rows of the left side for itself.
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
        reductions_(job),
        writer_(job, columns_),
        terms_(job.terms.size()),
        task_columns_(choose_task_columns()) {}

  void operator()(const Call& call) const {
    const int64_t pieces = divide_up(columns_.extent(), task_columns_);
    share_out(batch_.extent() * pieces, task_columns_ * column_work(), [&](Range tasks) {
      Scratch scratch;
      Room room = take_room(call, scratch);
      Point point{};
      for (int64_t task = tasks.first; task < tasks.end(); ++task) {
        batch_.place(task / pieces, point);
        run_task(room, point, columns_.all().piece(task % pieces, task_columns_));
      }
    });
  }

 private:
  struct Dot {
    int term;
    DType dtype;
    Factor weights;
  };

  struct Room {
    std::array<Frame, matvec_max_rows> frames;  ///< Each holds its row's reduce terms.
    std::byte* left;
    std::byte* weights;
    std::byte* block_sums;
    std::byte* sums;  ///< By dot, row and column.
  };

  std::vector<Dot> find_dots(const Job& job) const {
    std::vector<Dot> dots;
    for (int id = 0; id < std::ssize(job.terms); ++id) {
      const Term& term = job.terms[id];
      if (term.kind != Term::Kind::dot) continue;
      dots.push_back({id, term.dtype, Factor(job, term.args[1], columns_, inner_)});
    }
    return dots;
  }

  int64_t column_work() const { return std::ssize(dots_) * rows_.extent() * inner_.extent(); }
  int64_t dot_lanes() const { return rows_.extent() * task_columns_; }

  /// As wide as keeps the threads equally busy: weights stored by k are read in pieces this long.
  int64_t choose_task_columns() const {
    const int64_t columns = columns_.extent();
    const int64_t threads = std::clamp<int64_t>(columns * column_work() / least_task_work, 1,
                                                divide_up(thread_count(), batch_.extent()));
    const int64_t pieces = round_up(divide_up(columns, most_columns), threads);
    return std::min(columns, round_up(divide_up(columns, pieces), column_multiple));
  }

  Room take_room(const Call& call, Scratch& scratch) const {
    const int64_t size = itemsize(dtype_);
    const int64_t depth = std::min(block_depth, inner_.extent());
    Room room{.left = scratch.take(rows_.extent() * depth * size),
              .weights = scratch.take(computed_lines * std::max(depth, task_columns_) * size),
              .block_sums = scratch.take(dot_lanes() * size),
              .sums = scratch.take(std::ssize(dots_) * dot_lanes() * size)};
    std::generate_n(room.frames.begin(), rows_.extent(),
                    [&] { return Frame(call, terms_, scratch); });
    return room;
  }

  void run_task(Room& room, Point point, Range columns) const {
    for (int64_t row = 0; row < rows_.extent(); ++row) {
      rows_.place(row, point);
      reductions_.run(room.frames[row], point);
    }
    const int64_t dot_bytes = dot_lanes() * itemsize(dtype_);
    std::memset(room.sums, 0, dots_.size() * dot_bytes);
    inner_.all().for_each_piece(block_depth, [&](Range depth) {
      const Lines left = copy_left(room, point, depth);
      for (int64_t i = 0; i < std::ssize(dots_); ++i) {
        std::memset(room.block_sums, 0, dot_bytes);
        multiply(room, dots_[i].weights, point, left, columns, depth);
        product_routines(dtype_).add(room.block_sums, dot_lanes(), room.sums + i * dot_bytes);
      }
    });
    for (int64_t row = 0; row < rows_.extent(); ++row) write(room, point, row, columns);
  }

  Lines copy_left(Room& room, const Point& point, Range depth) const {
    for (int64_t row = 0; row < rows_.extent(); ++row) {
      left_.copy(room.frames[row], point, {row, 1}, depth,
                 room.left + row * depth.count * itemsize(dtype_), depth.count);
    }
    return {room.left, dtype_, rows_.extent(), depth.count, depth.count};
  }

  void multiply(Room& room, const Factor& weights, const Point& point, const Lines& left,
                Range columns, Range depth) const {
    const Range lines = weights.along_inner ? columns : depth;
    const Range span = weights.along_inner ? depth : columns;
    const int64_t at_once = weights.operand.is_in_memory() ? lines.count : computed_lines;
    lines.for_each_piece(at_once, [&](Range piece) {
      const Lines right = weights.operand.view(room.frames[0], point, piece, span, room.weights);
      const ProductRoutines& routines = product_routines(right.dtype);
      const int64_t skipped = (piece.first - lines.first) * itemsize(dtype_);
      if (weights.along_inner) {
        routines.dot_lines(left, right, {room.block_sums + skipped, task_columns_});
      } else {
        routines.add_lines({room.left + skipped, dtype_, left.count, piece.count, left.stride},
                           right, {room.block_sums, task_columns_});
      }
    });
  }

  void write(Room& room, Point point, int64_t row, Range columns) const {
    Frame& frame = room.frames[row];
    rows_.place(row, point);
    columns.for_each_piece(strip_length, [&](Range strip) {
      int64_t lane = row * task_columns_ + strip.first - columns.first;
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
  int64_t task_columns_;
};

}  // namespace

Kernel matvec_kernel(const Job& job) { return Matvec(job, matmul_axes(job)); }

}  // namespace weft::kernels::cpu
