#pragma once

// One run of a kernel, and how its work is shared between threads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "backend/cpu/thread_pool.h"
#include "kernels/cpu/axes.h"

namespace weft::kernels::cpu {

struct Call {
  std::span<std::byte* const> buffers;
  std::span<const uint32_t> params;

  /// Records `fault` in buffer `buffer`, unless one is there already.
  void report(int buffer, const Fault& fault) const;
};

using Kernel = std::function<void(const Call&)>;

Kernel elementwise_kernel(const Job& job);
Kernel reduce_kernel(const Job& job);
Kernel matmul_kernel(const Job& job);
Kernel matvec_kernel(const Job& job);
Kernel attention_kernel(const Job& job);
Kernel sort_kernel(const Job& job);
Kernel scan_kernel(const Job& job);

/// Work is counted in simple operations on one element. Less than this does not repay a hand-over.
inline constexpr int64_t least_task_work = 32768;

inline int64_t thread_count() { return static_cast<int64_t>(weft::thread_count()); }

/// Covers `units` with calls of `body(range)`, on several threads if there is enough work. The
/// ranges depend on the machine, so a unit's result must not depend on them.
template <class Body>
void share_out(int64_t units, int64_t unit_work, const Body& body) {
  // Several tasks a thread even out units, and cores, that differ in speed.
  const int64_t tasks = std::min({units, units * unit_work / least_task_work, 16 * thread_count()});
  if (tasks <= 1) return body(Range{0, units});
  backend::cpu::parallel_for(tasks, [&](size_t task, size_t /*worker*/) {
    const auto start = [&](size_t number) { return units * static_cast<int64_t>(number) / tasks; };
    body(Range{start(task), start(task + 1) - start(task)});
  });
}

/// The work of evaluating all of the job's terms at one point.
int64_t point_work(const Job& job);

}  // namespace weft::kernels::cpu
