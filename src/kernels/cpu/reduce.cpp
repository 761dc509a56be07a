#include <algorithm>

#include "kernels/cpu/reductions.h"

namespace weft::kernels::cpu {
namespace {

/// With fewer blocks than this, long rows are cut into as many parts, at most. The cuts decide how
/// sums round, so they follow from the shape alone and not from the number of threads.
constexpr int64_t enough_tasks = 64;

bool stores_each_element(const Job& job, const Axes& inner) {
  const Access& target = job.stores.front().access;
  const AxisSet indexed = target.index < 0 ? 0 : job.terms[target.index].varies;
  return ((strided_axes(target.strides) | indexed) & inner.set()) != 0;
}

/// Works through blocks of rows. A block is one row, walked along the inner axes; or, where rows
/// are short or lie side by side in memory, a strip of rows that advance together.
class Reduce {
 public:
  explicit Reduce(const Job& job)
      : outer_(job, all_axes(job) & ~job.inner),
        inner_(job, job.inner),
        across_(walks_faster(job, reduced_terms(job), outer_, inner_)),
        reductions_(job, across_ ? std::optional(outer_) : std::nullopt),
        writer_(job, across_ ? outer_ : inner_),
        written_(stores_each_element(job, inner_) ? inner_.extent() : 1),
        terms_(job.terms.size()),
        block_rows_(across_ ? std::min(strip_length, outer_.extent()) : 1),
        blocks_(divide_up(outer_.extent(), block_rows_)),
        position_work_(block_rows_ * point_work(job)) {
    if (blocks_ >= enough_tasks) return;
    parts_ = std::clamp<int64_t>(block_rows_ * inner_.extent() / least_task_work, 1, enough_tasks);
  }

  void operator()(const Call& call) const {
    const auto run_blocks = [&](Range blocks) {
      Scratch scratch;
      Frame frame(call, terms_, scratch);
      for (int64_t block = blocks.first; block < blocks.end(); ++block) run_block(frame, block);
    };
    if (parts_ > 1) return run_blocks({0, blocks_});
    share_out(blocks_, inner_.extent() * position_work_, run_blocks);
  }

 private:
  void run_block(Frame& frame, int64_t block) const {
    const Range rows = outer_.all().piece(block, block_rows_);
    Point point{};
    if (!across_) outer_.place(block, point);
    reductions_.run(frame, point, rows, parts_);
    if (parts_ == 1) return write(frame, point, rows, {0, written_});
    share_out(written_, position_work_, [&](Range positions) {
      Scratch scratch;
      Frame own = frame.fork(scratch);
      write(own, point, rows, positions);
    });
  }

  void write(Frame& frame, Point point, Range rows, Range positions) const {
    if (!across_) {
      return positions.for_each_piece(strip_length,
                                      [&](Range strip) { writer_.run(frame, point, strip); });
    }
    for (int64_t position = positions.first; position < positions.end(); ++position) {
      inner_.place(position, point);
      writer_.run(frame, point, rows);
    }
  }

  Axes outer_;
  Axes inner_;
  bool across_;
  Reductions reductions_;
  Writer writer_;
  int64_t written_;  ///< The positions of a row that the stores visit.
  size_t terms_;
  int64_t block_rows_;
  int64_t blocks_;
  int64_t position_work_;
  int64_t parts_ = 1;
};

}  // namespace

Kernel reduce_kernel(const Job& job) { return Reduce(job); }

}  // namespace weft::kernels::cpu
