#include "kernels/lower.h"

#include <algorithm>

#include "kernels/cpu/host_kernels.h"
#include "kernels/gpu/kernels.h"

namespace weft::kernels {
namespace {

struct Counts {
  int buffers = 0;
  int scalars = 0;
};

Counts count_inputs(std::span<const Job> jobs) {
  Counts counts;
  for (const Job& job : jobs) {
    counts.buffers = std::max(counts.buffers, job.fault_buffer + 1);
    for_each_access(job, [&](const Access& access) {
      counts.buffers = std::max(counts.buffers, access.buffer + 1);
    });
    for (const Term& term : job.terms) counts.scalars = std::max(counts.scalars, term.scalar + 1);
  }
  return counts;
}

Launch host_launch(std::span<const Job> jobs) {
  const Counts counts = count_inputs(jobs);
  Launch launch;
  launch.kernel.name = to_string(jobs[0].kind);
  std::vector<backend::HostFunction> parts;
  for (const Job& job : jobs) parts.push_back(cpu::host_kernel(job));
  launch.host = [parts = std::move(parts)](auto buffers, auto params) {
    for (const backend::HostFunction& part : parts) part(buffers, params);
  };
  for (int buffer = 0; buffer < counts.buffers; ++buffer) launch.buffers.push_back({buffer});
  launch.params.resize(2 * static_cast<size_t>(counts.scalars));
  for (size_t word = 0; word < launch.params.size(); ++word) {
    launch.scalars.push_back({word, static_cast<int>(word)});
  }
  return launch;
}

}  // namespace

std::string_view to_string(Job::Kind kind) {
  // In the order of Job::Kind.
  constexpr std::array names{"elementwise", "reduce", "matmul", "matvec",
                             "attention",   "sort",   "scan"};
  return names.at(static_cast<size_t>(kind));
}

Lowering lower(std::span<const Job> jobs, const backend::Capabilities& device,
               const Choices& choices) {
  if (device.host_kernels) return {.launches = {host_launch(jobs)}};

  gpu::Launcher launcher(jobs, device, choices);
  const Job& job = jobs[0];
  switch (job.kind) {
    case Job::Kind::elementwise: gpu::elementwise(job, launcher); break;
    case Job::Kind::reduce: gpu::reduce(job, launcher); break;
    case Job::Kind::matmul: gpu::matmul(job, launcher); break;
    case Job::Kind::matvec: gpu::matvec(jobs, launcher); break;
    case Job::Kind::attention: gpu::attention(job, launcher); break;
    case Job::Kind::sort: gpu::sort(job, launcher); break;
    case Job::Kind::scan: gpu::scan(job, launcher); break;
  }
  return launcher.finish();
}

}  // namespace weft::kernels
