// Picks the kernel for an attention job.

#include <algorithm>

#include "core/format.h"
#include "kernels/gpu/attention_quads.h"
#include "kernels/gpu/kernels.h"

namespace weft::kernels::gpu {
namespace {

std::string attention_class(const AttentionProblem& problem) {
  using Axis = AttentionProblem::Axis;
  return weft::format("attention {} {}x{} on {} of size {} and {}{}{}", problem.dtype(),
                      size_class(problem.heads()), size_class(problem.rows()),
                      size_class(problem.length(Axis::key)), problem.length(Axis::size),
                      problem.length(Axis::value_size),
                      problem.job.attention.causal ? ", causal" : "",
                      problem.has_mask() ? ", masked" : "");
}

/// The first kernel that pays is the usual one, or else the last, whose blocks are smallest.
void attention_with_quads(const AttentionProblem& problem, Launcher& launcher) {
  const AttentionKernel stream = stream_kernel(problem, launcher);
  if (problem.rows() < lang::quads::side) return stream.launch();

  std::vector<AttentionKernel> kernels = flash_kernels(problem, launcher);
  kernels.insert(kernels.begin(), stream);
  std::vector<std::string> names(kernels.size());
  std::ranges::transform(kernels, names.begin(), &AttentionKernel::name);
  const auto usual =
      std::ranges::find(kernels.begin(), kernels.end() - 1, true, &AttentionKernel::pays);
  const auto number = static_cast<size_t>(usual - kernels.begin());
  kernels[launcher.choose(attention_class(problem), names, number)].launch();
}

}  // namespace

void attention(const Job& job, Launcher& launcher) {
  const AttentionProblem problem(job);
  if (suits_quads(problem, launcher.features())) return attention_with_quads(problem, launcher);
  if (!attention_with_tiles(problem, launcher)) attention_with_registers(problem, launcher);
}

}  // namespace weft::kernels::gpu
