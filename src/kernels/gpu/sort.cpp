// Sorting: groups sort blocks of a row in shared memory, and further launches merge the sorted
// runs. Runs hold positions, and are cut to what the caller keeps, so a top-k shrinks as it goes.

#include <algorithm>
#include <bit>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/reduction.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

/// With 8-byte values and their positions, this fills 12 of the 16 KiB that every GPU has.
constexpr uint32_t max_block = 1024;
constexpr uint32_t min_block = 64;
constexpr uint32_t merge_ways = 8;

/// The sorted runs of each row after some launch.
struct Runs {
  int buffer = 0;
  int64_t cover = 0;  ///< Elements of the row that each run was made from.
  int64_t count = 0;
  int64_t kept = 0;  ///< Positions that each run has room for.
};

class Sorter {
 public:
  Sorter(const Job& job, Launcher& launcher)
      : job_(job),
        launcher_(launcher),
        expression_(job, launcher),
        length_(job.domain.back()),
        rows_(job.domain.elements() / length_),
        dtype_(wide_dtype(job.terms[0].dtype)) {}

  void launch() {
    Runs runs = make_runs(std::max(min_block, power_of_two_for(length_, max_block)));
    sort_blocks(runs);
    while (runs.count > 1) {
      const Runs merged = make_runs(runs.cover * merge_ways);
      merge(runs, merged);
      runs = merged;
    }
  }

 private:
  struct Entry {
    Value value;
    Value position;
  };

  Runs make_runs(int64_t cover) {
    Runs runs{job_.stores[0].access.buffer, cover, divide_up(length_, cover),
              std::min(cover, job_.keep)};
    if (runs.count > 1) runs.buffer = launcher_.add_scratch(rows_ * runs.count * runs.kept * 4);
    return runs;
  }

  Value length() const { return expression_.extent(job_.inner); }

  Entry entry_at(Value row, Value position) const {
    Point at = expression_.point();
    expression_.place(at, outer_axes(job_), row);
    expression_.place(at, job_.inner, min(position, length() - 1));
    return {convert(expression_.evaluate(0, at)[0], compute_type(dtype_)), position};
  }

  /// A total order: ties go by position, and padding past the row's end comes last.
  Value comes_before(const Entry& a, const Entry& b) const {
    const Value above = ranks_above(a.value, b.value);
    const Value below = ranks_above(b.value, a.value);
    const Value by_position = (above == below) | (max(a.position, b.position) >= length());
    return select(by_position, a.position < b.position, job_.descending ? above : below);
  }

  void sort_blocks(const Runs& runs) {
    const auto block = static_cast<uint32_t>(runs.cover);
    const uint32_t threads = std::min(block / 2, launcher_.default_threads());
    launcher_.launch("sort_blocks", threads, rows_ * runs.count, [&](Value group) {
      const Span values = Span::shared(dtype_, block);
      const Span positions = Span::shared(u32, block);
      const auto put = [&](Value slot, const Entry& entry) {
        values.store(slot, entry.value);
        positions.store(slot, entry.position);
      };
      const auto get = [&](Value slot) { return Entry{values.load(slot), positions.load(slot)}; };
      const Value count = word_param(runs.count);
      const Value first = group % count * block;
      loop(local_index(), block, threads,
           [&](Value slot) { put(slot, entry_at(group / count, first + slot)); });

      for_each_bitonic_stage(block, [&](Value span, Value distance) {
        loop(local_index(), block / 2, threads, [&](Value pair) {
          const Value low = 2 * pair - (pair & (distance - 1));
          const Entry a = get(low);
          const Entry b = get(low + distance);
          when(comes_before(b, a) == ((low & span) == 0), [&] {
            put(low, b);
            put(low + distance, a);
          });
        });
      });
      const Value kept = word_param(runs.kept);
      loop(local_index(), kept, threads, [&](Value slot) {
        launcher_.buffer(runs.buffer, u32).store(group * kept + slot, positions.load(slot));
      });
    });
  }

  static void for_each_bitonic_stage(uint32_t block,
                                     const std::function<void(Value span, Value distance)>& stage) {
    barrier();
    loop(1, std::bit_width(block), 1, [&](Value level) {
      loop(0, level, 1, [&](Value step) {
        stage(1 << level, 1 << (level - 1 - step));
        barrier();
      });
    });
  }

  /// An entry's place in the merged run is the number of entries, in all the runs that merge with
  /// its own, that come before it.
  void merge(const Runs& from, const Runs& to) {
    const uint32_t threads = launcher_.default_threads();
    const int64_t entries = rows_ * from.count * from.kept;
    launcher_.launch("sort_merge", threads, divide_up(entries, threads), [&](Value group) {
      const Span source = launcher_.buffer(from.buffer, u32);
      const Value kept = word_param(from.kept);
      const Value count = word_param(from.count);
      const Value index = group * threads + local_index();
      const Value cover = word_param(from.cover);
      // The last run of a row may be short.
      const auto filled = [&](Value run) { return min(kept, length() - run * cover); };
      const Value own_run = index / kept % count;
      when((index < word_param(entries)) & (index % kept < filled(own_run)), [&] {
        const Value row = index / kept / count;
        const Value merged = own_run / merge_ways;
        const Entry own = entry_at(row, source.load(index));
        const Variable rank(word_constant(0));
        loop(merged * merge_ways, min((merged + 1) * merge_ways, count), 1, [&](Value run) {
          const Value start = (row * count + run) * kept;
          rank.set(rank.get() + count_while(filled(run), [&](Value slot) {
                     return comes_before(entry_at(row, source.load(start + slot)), own);
                   }));
        });
        const Value room = word_param(to.kept);
        when(rank.get() < room, [&] {
          const Value start = (row * word_param(to.count) + merged) * room;
          launcher_.buffer(to.buffer, u32).store(start + rank.get(), own.position);
        });
      });
    });
  }

  /// By bisection, how many of the first `limit` slots pass a test that only a prefix of them does.
  static Value count_while(Value limit, const std::function<Value(Value slot)>& passes) {
    const Variable low(word_constant(0));
    const Variable high(limit);
    loop_while([&] { return low.get() < high.get(); },
               [&] {
                 const Value middle = (low.get() + high.get()) / 2;
                 when(passes(middle), [&] { low.set(middle + 1); }, [&] { high.set(middle); });
               });
    return low.get();
  }

  const Job& job_;
  Launcher& launcher_;
  Expression expression_;
  int64_t length_;
  int64_t rows_;
  DType dtype_;
};

}  // namespace

void sort(const Job& job, Launcher& launcher) { Sorter(job, launcher).launch(); }

}  // namespace weft::kernels::gpu
