// Attention in plain arithmetic, for decoding and for devices without matrix tiles. A group takes a
// few rows and walks the keys in chunks: first each thread scores one key, then each sums a run of
// the values over some of the keys. When the rows do not fill the GPU, the keys are split too.

#include <algorithm>
#include <utility>

#include "kernels/gpu/attention_splits.h"
#include "kernels/gpu/team.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;
using Problem = AttentionProblem;

constexpr uint32_t max_rows = 4;
constexpr int64_t attention_groups_per_unit = 4;
/// Loads that a thread has in flight in one turn of a loop.
constexpr uint32_t loads_in_flight = 8;

/// Calls `body` with 0 to `count`, in a loop around at most `unroll` copies of it.
Values fold_range(uint32_t count, uint32_t unroll, const Values& initial,
                  const std::function<Values(Value index, Values state)>& body) {
  uint32_t copies = std::min(count, unroll);
  while (count % copies != 0) --copies;
  const auto run_copies = [&](Value first, Values state) {
    for (uint32_t i = 0; i < copies; ++i) state = body(first + i, state);
    return state;
  };
  if (copies == count) return run_copies(word_constant(0), initial);
  const Variables carried(initial);
  loop(0, count, copies, [&](Value first) { carried.set(run_copies(first, carried.get())); });
  return carried.get();
}

Values zeros(size_t count) { return Values(count, constant(Type::f32, 0)); }

/// A software driver runs a group's subgroups in turns, and pays for each at every barrier, so it
/// gets as few as hold a row's sums. Not for very many keys: lavapipe may cut long loops short.
uint32_t attention_threads(const Problem& problem, const Launcher& launcher) {
  constexpr uint32_t very_many_keys = 4096;
  const bool is_software = launcher.unroll(2) == 1;
  const uint32_t subgroup = launcher.features().subgroup_size;
  if (!is_software || subgroup == 0 || problem.length(Problem::key) > very_many_keys) {
    return launcher.default_threads();
  }
  const uint32_t runs = problem.length(Problem::value_size) / problem.width(Problem::value_size);
  return power_of_two_for(std::max(runs, subgroup), launcher.default_threads());
}

class RegisterAttention {
 public:
  RegisterAttention(const Problem& problem, Launcher& launcher, uint32_t rows, int64_t splits)
      : problem_(problem),
        splits_(problem, launcher, splits),
        rows_(rows),
        threads_(attention_threads(problem, launcher)),
        unroll_(launcher.unroll(loads_in_flight)),
        width_(problem.width(Problem::value_size)) {
    const int64_t runs = problem.length(Problem::value_size) / width_;
    slices_.stride = power_of_two_for(runs, threads_);
    slices_.size = threads_ / slices_.stride;
    passes_ = static_cast<uint32_t>(divide_up(runs, slices_.stride));
  }

  void launch() const {
    splits_.launch("attention", threads_, rows_, 1,
                   [&](const AttentionBlock& block, Value split, Value) { trace(block, split); });
  }

 private:
  Value value_offset(uint32_t pass) const {
    return (slices_.number() + pass * slices_.stride) * width_;
  }
  size_t sums_per_row() const { return size_t{passes_} * width_; }

  void trace(const AttentionBlock& block, Value split) const {
    const Span queries = stage_queries(block);
    const Span weights = Span::shared(f32, threads_ * rows_);
    TeamReducer reducer;

    const Variables maxima(Values(rows_, lowest_score()));
    const Variables totals(zeros(rows_));
    const Variables sums(zeros(rows_ * sums_per_row()));
    // Splits take chunks in turn, which shares the keys out evenly whatever their number.
    loop(block.first_key() + split * threads_, block.end_key(), splits_.count() * threads_,
         [&](Value chunk) {
           std::vector<Values> peaks;
           const Values scores = score_key(block, queries, chunk + local_index());
           for (const Value score : scores) peaks.push_back({score});
           peaks = reducer.reduce({ReduceOp::max, f32}, peaks, {threads_, 1});

           Values maximum = maxima.get();
           Values total = totals.get();
           Values sum = sums.get();
           Values weight;
           for (uint32_t row = 0; row < rows_; ++row) {
             const Value raised = max(maximum[row], peaks[row][0]);
             const Value decay = block.weight(std::exchange(maximum[row], raised), raised);
             weight.push_back(block.weight(scores[row], raised));
             total[row] = fma(total[row], decay, weight[row]);
             for (size_t i = row * sums_per_row(); i < (row + 1) * sums_per_row(); ++i)
               sum[i] = sum[i] * decay;
           }
           maxima.set(maximum);
           totals.set(total);
           weights.store(local_index() * rows_, weight);
           barrier();
           sums.set(add_values(block, weights, chunk, sum));
           barrier();
         });
    const Values total = reducer.sum(totals.get(), f32, {threads_, 1});
    const Values sum = reducer.sum(sums.get(), f32, slices_);
    const Values maximum = maxima.get();
    when(slices_.lane() == 0, [&] { store(block, split, sum, maximum, total); });
  }

  Span stage_queries(const AttentionBlock& block) const {
    const uint32_t size = problem_.length(Problem::size);
    const uint32_t width = problem_.width(Problem::size);
    const Span queries = Span::shared(f32, rows_ * size);
    loop(local_index() * width, rows_ * size, threads_ * width, [&](Value element) {
      queries.store(element, block.load_query(element / size, element % size, width));
    });
    barrier();
    return queries;
  }

  Values score_key(const AttentionBlock& block, const Span& queries, Value key) const {
    const uint32_t size = problem_.length(Problem::size);
    const uint32_t width = problem_.width(Problem::size);
    Values scores =
        fold_range(size / width, unroll_, zeros(rows_), [&](Value run, Values products) {
          const Values elements = block.load_key(key, run * width, width);
          for (uint32_t row = 0; row < rows_; ++row) {
            const Values query = queries.load(run * width + row * size, width);
            for (uint32_t i = 0; i < width; ++i)
              products[row] = fma(query[i], elements[i], products[row]);
          }
          return products;
        });
    for (uint32_t row = 0; row < rows_; ++row) {
      scores[row] = block.score(word_constant(row), key, scores[row]);
    }
    return scores;
  }

  Values add_values(const AttentionBlock& block, const Span& weights, Value chunk,
                    const Values& initial) const {
    const uint32_t last_run = problem_.length(Problem::value_size) - width_;
    return fold_range(threads_ / slices_.size, unroll_, initial, [&](Value turn, Values sums) {
      const Value key = slices_.lane() + turn * slices_.size;
      const Values weight = weights.load(key * rows_, rows_);
      for (uint32_t pass = 0; pass < passes_; ++pass) {
        const Values elements =
            block.load_value(chunk + key, min(value_offset(pass), last_run), width_);
        for (uint32_t i = 0; i < rows_ * width_; ++i) {
          Value& sum = sums[i / width_ * sums_per_row() + pass * width_ + i % width_];
          sum = fma(weight[i / width_], elements[i % width_], sum);
        }
      }
      return sums;
    });
  }

  void store(const AttentionBlock& block, Value split, const Values& sums, const Values& maxima,
             const Values& totals) const {
    for (uint32_t part = 0; part < rows_ * passes_; ++part) {
      const uint32_t row = part / passes_;
      const Value offset = value_offset(part % passes_);
      const auto first = sums.begin() + static_cast<ptrdiff_t>(part) * width_;
      splits_.store(block, split, word_constant(row), offset,
                    {maxima[row], totals[row], {first, first + width_}});
    }
  }

  const Problem& problem_;
  AttentionSplits splits_;
  uint32_t rows_;
  uint32_t threads_;  ///< And keys in a chunk.
  uint32_t unroll_;
  uint32_t width_;  ///< Of a thread's run of the values.
  Team slices_;     ///< The threads that sum the same run, each over its slice of the keys.
  uint32_t passes_ = 1;
};

}  // namespace

void attention_with_registers(const AttentionProblem& problem, Launcher& launcher) {
  const int64_t chunks = divide_up(problem.length(Problem::key), launcher.default_threads());
  const int64_t units = launcher.compute_units();
  uint32_t rows = power_of_two_for(problem.rows(), launcher.unroll(max_rows));
  while (rows > 1 && problem.groups(rows) * chunks < units) rows /= 2;
  const int64_t to_fill = attention_groups_per_unit * units / problem.groups(rows);
  RegisterAttention(problem, launcher, rows, std::min(chunks, to_fill)).launch();
}

}  // namespace weft::kernels::gpu
