#include "kernels/gpu/expression.h"
#include "kernels/gpu/kernels.h"

namespace weft::kernels::gpu {
namespace {

/// Each element of a run repeats the code, so long expressions take shorter runs.
constexpr int max_unrolled_cost = 1024;

/// Work this small waits on one thread's code, not on memory, so more threads beat longer runs.
constexpr int64_t few_elements = 1024;
constexpr int max_cost_for_few = 32;

uint32_t pick_width(const Job& job) {
  uint32_t width = 4;
  int total_cost = 1;
  for (const Term& term : job.terms) {
    if (term.kind == Term::Kind::apply) total_cost += cost(term.op);
    if (itemsize(term.dtype) < 4 && term.kind != Term::Kind::scalar) width = 8;
  }
  if (job.domain.elements() <= few_elements && total_cost > max_cost_for_few) return 1;
  while (width > 1 && total_cost * static_cast<int>(width) > max_unrolled_cost) width /= 2;
  return run_width(job, all_axes(job), width);
}

}  // namespace

void elementwise(const Job& job, Launcher& launcher) {
  const uint32_t width = pick_width(job);
  const uint32_t threads = launcher.default_threads();
  const int64_t runs = job.domain.elements() / width;
  launcher.launch("elementwise", threads, ceil_div(runs, threads), [&](Value group) {
    const Expression expression(job, launcher);
    const Value run = group * threads + lang::local_index();
    lang::when(run < word_param(runs), [&] {
      Point at = expression.point(all_axes(job), width);
      expression.place(at, all_axes(job), run * width);
      expression.store(at);
    });
  });
}

}  // namespace weft::kernels::gpu
