// What no browser can reach, and so is left out of the module: matrix tiles, which WGSL lacks, and
// the tools that are switched on from outside.

#include "backend/cpu/workgroup.h"
#include "kernels/gpu/attention_quads.h"
#include "kernels/gpu/matmul_block.h"
#include "lang/wgsl/wgsl.h"
#include "plan/plan.h"
#include "plan/profiler.h"
#include "plan/winners.h"
#include "weft/error.h"

namespace weft {
namespace {

[[noreturn]] void fail_as_absent() { throw Error("this is not part of Weft's browser build."); }

}  // namespace

namespace kernels::gpu {

std::vector<MatmulBlock::Kernel> kernels_with_tiles(const MatmulProblem&, const Launcher&) {
  return {};
}
bool attention_with_tiles(const AttentionProblem&, Launcher&) { return false; }
bool suits_quads(const AttentionProblem&, const lang::Features&) { return false; }
AttentionKernel stream_kernel(const AttentionProblem&, Launcher&) { fail_as_absent(); }
std::vector<AttentionKernel> flash_kernels(const AttentionProblem&, Launcher&) { return {}; }

}  // namespace kernels::gpu

backend::cpu::StepFunction backend::cpu::find_tile_step(const Signature&) { return nullptr; }

void lang::wgsl::dump_if_asked(const Kernel&, Dialect) {}

namespace plan {

Winners load_winners(const DeviceInfo&) { return {}; }
void check_plan(const Plan&) { fail_as_absent(); }
std::shared_ptr<Profiler> Profiler::active() { return nullptr; }
void Profiler::submit(std::span<const backend::Dispatch>, std::span<const Task>, const Snapshot&,
                      backend::Device&) {
  fail_as_absent();
}

}  // namespace plan
}  // namespace weft
