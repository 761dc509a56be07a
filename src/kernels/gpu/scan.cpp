// Running sums and products. A group scans one chunk of a row. For longer rows, the chunks' totals
// are scanned first, by the same method, and each chunk then starts from the total before it.

#include <algorithm>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/team.h"
#include "kernels/job_queries.h"

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr uint32_t elements_per_thread = 4;

using Read = std::function<Value(Value row, Value position)>;
using Write = std::function<void(Value row, Value position, Value total)>;

class Scanner {
 public:
  Scanner(Launcher& launcher, int64_t rows, ReduceOp op, DType dtype)
      : launcher_(launcher), rows_(rows), reduction_(op, dtype), dtype_(dtype) {}

  void scan(int64_t length, const Read& read, const Write& write) {
    const uint32_t threads = length <= 32 * elements_per_thread ? 32 : launcher_.default_threads();
    const int64_t chunks = divide_up(length, threads * elements_per_thread);
    const Read total_before = chunks > 1 ? scan_totals(length, chunks, threads, read) : Read();
    launcher_.launch("scan", threads, rows_ * chunks, [&](Value group) {
      const Run run = load_run(group, length, chunks, read);
      Value start = total_of_earlier_threads(run.totals.back());
      if (total_before) {
        start =
            combine(only_if(run.chunk > 0, total_before(run.row, max(run.chunk, 1) - 1)), start);
      }
      for (uint32_t i = 0; i < elements_per_thread; ++i) {
        when(run.first + i < run.length,
             [&] { write(run.row, run.first + i, combine(start, run.totals[i])); });
      }
    });
  }

 private:
  /// A thread's elements, combined among themselves.
  struct Run {
    Value row;
    Value chunk;
    Value first;
    Value length;
    Values totals;
  };

  Value combine(Value a, Value b) const { return reduction_.combine({a}, {b})[0]; }
  Value only_if(Value counts, Value x) const { return select(counts, x, reduction_.identity()[0]); }

  Value total_of_earlier_threads(Value own) const {
    const Span totals = Span::shared(dtype_, group_threads());
    const Value thread = local_index();
    const auto earlier = [&](uint32_t distance) {
      return only_if(thread >= distance, totals.load(max(thread, distance) - distance));
    };
    for (uint32_t distance = 1;; distance *= 2) {
      totals.store(thread, own);
      barrier();
      if (distance == group_threads()) return earlier(1);
      own = combine(own, earlier(distance));
      barrier();
    }
  }

  Run load_run(Value group, int64_t length, int64_t chunks, const Read& read) const {
    const Value count = word_param(chunks);
    Run run{.row = group / count, .chunk = group % count, .length = word_param(length)};
    run.first = (run.chunk * group_threads() + local_index()) * elements_per_thread;
    for (uint32_t i = 0; i < elements_per_thread; ++i) {
      const Value loaded = read(run.row, min(run.first + i, run.length - 1));
      const Value element =
          only_if(run.first + i < run.length, convert(loaded, compute_type(dtype_)));
      run.totals.push_back(i == 0 ? element : combine(run.totals.back(), element));
    }
    return run;
  }

  /// Gives the way to read the scan of the chunks' totals.
  Read scan_totals(int64_t length, int64_t chunks, uint32_t threads, const Read& read) {
    const int totals = launcher_.add_scratch(rows_ * chunks * itemsize(dtype_));
    const int scanned = launcher_.add_scratch(rows_ * chunks * itemsize(dtype_));
    launcher_.launch("scan_totals", threads, rows_ * chunks, [&](Value group) {
      const Run run = load_run(group, length, chunks, read);
      const Value total =
          TeamReducer().reduce(reduction_, {{run.totals.back()}}, {threads, 1})[0][0];
      when(local_index() == 0, [&] { launcher_.buffer(totals, dtype_).store(group, total); });
    });
    const auto index = [this, chunks](Value row, Value chunk) {
      return row * launcher_.shared_param(chunks_param, chunks) + chunk;
    };
    const auto reader = [this, index](int buffer) {
      return [this, index, buffer](Value row, Value chunk) {
        return launcher_.buffer(buffer, dtype_).load(index(row, chunk));
      };
    };
    scan(chunks, reader(totals), [&](Value row, Value chunk, Value total) {
      launcher_.buffer(scanned, dtype_).store(index(row, chunk), total);
    });
    return reader(scanned);
  }

  Launcher& launcher_;
  int64_t rows_;
  Reduction reduction_;
  DType dtype_;
};

}  // namespace

void scan(const Job& job, Launcher& launcher) {
  const Expression expression(job, launcher);
  const DType dtype = job.terms[0].dtype;
  const auto point_at = [&](Value row, Value position) {
    Point at = expression.point();
    expression.place(at, outer_axes(job), row);
    expression.place(at, job.inner, position);
    return at;
  };
  const Read read = [&](Value row, Value position) {
    Point at = point_at(row, position);
    return expression.evaluate(0, at)[0];
  };
  const Write write = [&](Value row, Value position, Value total) {
    Point at = point_at(row, position);
    expression.store(job.stores[0].access, dtype, at, {total});
  };
  const int64_t length = job.domain.back();
  Scanner(launcher, job.domain.elements() / length, job.scanned, wide_dtype(dtype))
      .scan(length, read, write);
}

}  // namespace weft::kernels::gpu
