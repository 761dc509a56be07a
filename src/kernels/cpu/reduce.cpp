#include <algorithm>

#include "kernels/cpu/reductions.h"
#include "kernels/job_queries.h"

namespace weft::kernels::cpu {
namespace {

/// With fewer blocks than this, long rows are cut into as many parts, at most. The cuts decide how
/// sums round, so they follow from the shape alone and not from the number of threads.
constexpr int64_t enough_tasks = 64;

/// Kept values must stay in the L2 cache, and take longer to compute than to copy.
constexpr int64_t most_kept_elements = 65536;
constexpr int least_kept_cost = 5;

/// A costly term that is both reduced and needed by the stores, as softmax's exp is; or -1.
int term_to_keep(const Job& job, int64_t block_elements) {
  if (block_elements > most_kept_elements) return -1;
  const std::vector<bool> stored = needed_terms(job, store_roots(job));
  for (const int number : reduced_terms(job)) {
    const Term& term = job.terms[number];
    if (stored[number] && term.kind == Term::Kind::apply && cost(term.op) >= least_kept_cost)
      return number;
  }
  return -1;
}

/// `job`, with a term that the kernel supplies, as it does the reduce terms.
Job with_given_term(Job job, int term) {
  if (term >= 0) job.terms[term].kind = Term::Kind::reduce;
  return job;
}

bool stores_each_element(const Job& job, const Axes& inner) {
  return (accessed_axes(job, job.stores.front().access) & inner.set()) != 0;
}

RowWalk choose_walk(const Job& job, const Axes& outer, const Axes& inner) {
  if (walks_faster(job, reduced_terms(job), outer, inner)) return RowWalk::across;
  return outer.extent() > 1 && inner.extent() <= strip_length / 4 ? RowWalk::stacked
                                                                  : RowWalk::along;
}

/// Works through blocks of rows. A block is one long row; a strip of short ones; or, where rows
/// lie side by side in memory, a strip of rows that advance together.
class Reduce {
 public:
  explicit Reduce(const Job& job)
      : outer_(job, outer_axes(job)),
        inner_(job, job.inner),
        walk_(choose_walk(job, outer_, inner_)),
        reductions_(job, walk_),
        written_(stores_each_element(job, inner_) ? inner_.extent() : 1),
        terms_(job.terms.size()),
        block_rows_(std::min(most_block_rows(), outer_.extent())),
        kept_(written_ > 1 ? term_to_keep(job, block_rows_ * inner_.extent()) : -1),
        kept_size_(kept_ < 0 ? 0 : lane_size(job.terms[kept_].dtype)),
        writer_(with_given_term(job, kept_), unstacks() ? outer_ : reductions_.along()),
        blocks_(divide_up(outer_.extent(), block_rows_)),
        position_work_(block_rows_ * point_work(job)) {
    if (blocks_ >= enough_tasks) return;
    parts_ = std::clamp<int64_t>(block_rows_ * inner_.extent() / least_task_work, 1, enough_tasks);
  }

  void operator()(const Call& call) const {
    const auto run_blocks = [&](Range blocks) {
      Scratch scratch;
      Frame frame(call, terms_, scratch);
      std::byte* room = scratch.take(block_rows_ * inner_.extent() * kept_size_);
      for (int64_t block = blocks.first; block < blocks.end(); ++block)
        run_block(frame, block, room);
    };
    if (parts_ > 1) return run_blocks({0, blocks_});
    share_out(blocks_, inner_.extent() * position_work_, run_blocks);
  }

 private:
  int64_t most_block_rows() const {
    if (walk_ == RowWalk::along) return 1;
    return walk_ == RowWalk::across ? strip_length : strip_length / inner_.extent();
  }

  bool unstacks() const { return walk_ == RowWalk::stacked && written_ == 1; }

  void run_block(Frame& frame, int64_t block, std::byte* room) const {
    const Range rows = outer_.all().piece(block, block_rows_);
    const Kept kept{kept_, room, rows.count * kept_size_};
    Point point{};
    if (walk_ == RowWalk::along) outer_.place(block, point);
    reductions_.run(frame, point, rows, parts_, kept);
    if (walk_ == RowWalk::stacked) return write_stack(frame, rows);
    if (parts_ == 1) return write(frame, point, rows, {0, written_}, kept);
    share_out(written_, position_work_, [&](Range positions) {
      Scratch scratch;
      Frame own = frame.fork(scratch);
      write(own, point, rows, positions, kept);
    });
  }

  void write(Frame& frame, Point point, Range rows, Range positions, const Kept& kept) const {
    const bool across = walk_ == RowWalk::across;
    positions.for_each_piece(across ? 1 : strip_length, [&](Range piece) {
      if (kept.term >= 0) frame.set(kept.term, kept.at(piece.first));
      if (across) inner_.place(piece.first, point);
      writer_.run(frame, point, across ? rows : piece);
    });
  }

  /// The one strip of a kept term is still in the frame.
  void write_stack(Frame& frame, Range rows) const {
    if (unstacks()) reductions_.unstack(frame, rows.count);
    writer_.run(frame, Point{}, {rows.first * written_, rows.count * written_});
  }

  Axes outer_;
  Axes inner_;
  RowWalk walk_;
  Reductions reductions_;
  int64_t written_;  ///< The positions of a row that the stores visit.
  size_t terms_;
  int64_t block_rows_;
  int kept_;
  int64_t kept_size_;
  Writer writer_;
  int64_t blocks_;
  int64_t position_work_;
  int64_t parts_ = 1;
};

}  // namespace

Kernel reduce_kernel(const Job& job) { return Reduce(job); }

}  // namespace weft::kernels::cpu
