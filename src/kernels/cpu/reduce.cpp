#include <algorithm>

#include "kernels/cpu/reductions.h"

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
        written_(stores_each_element(job, inner_) ? inner_.extent() : 1),
        terms_(job.terms.size()),
        block_rows_(across_ ? std::min(strip_length, outer_.extent()) : 1),
        kept_(term_to_keep(job, block_rows_ * inner_.extent())),
        kept_size_(kept_ < 0 ? 0 : lane_size(job.terms[kept_].dtype)),
        writer_(with_given_term(job, kept_), across_ ? outer_ : inner_),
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
  void run_block(Frame& frame, int64_t block, std::byte* room) const {
    const Range rows = outer_.all().piece(block, block_rows_);
    const Kept kept{kept_, room, rows.count * kept_size_};
    Point point{};
    if (!across_) outer_.place(block, point);
    reductions_.run(frame, point, rows, parts_, kept);
    if (parts_ == 1) return write(frame, point, rows, {0, written_}, kept);
    share_out(written_, position_work_, [&](Range positions) {
      Scratch scratch;
      Frame own = frame.fork(scratch);
      write(own, point, rows, positions, kept);
    });
  }

  void write(Frame& frame, Point point, Range rows, Range positions, const Kept& kept) const {
    positions.for_each_piece(across_ ? 1 : strip_length, [&](Range piece) {
      if (kept.term >= 0) frame.set(kept.term, kept.at(piece.first));
      if (across_) inner_.place(piece.first, point);
      writer_.run(frame, point, across_ ? rows : piece);
    });
  }

  Axes outer_;
  Axes inner_;
  bool across_;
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
