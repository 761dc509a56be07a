#include "kernels/cpu/host_kernels.h"

#include "kernels/cpu/call.h"

namespace weft::kernels::cpu {
namespace {

Kernel make_kernel(const Job& job) {
  switch (job.kind) {
    case Job::Kind::reduce: return reduce_kernel(job);
    case Job::Kind::matmul: return matmul_kernel(job);
    case Job::Kind::matvec: return matvec_kernel(job);
    case Job::Kind::attention: return attention_kernel(job);
    case Job::Kind::sort: return sort_kernel(job);
    case Job::Kind::scan: return scan_kernel(job);
    case Job::Kind::elementwise: break;
  }
  return elementwise_kernel(job);
}

}  // namespace

backend::HostFunction host_kernel(const Job& job) {
  return
      [kernel = make_kernel(job)](std::span<std::byte* const> buffers,
                                  std::span<const uint32_t> params) { kernel({buffers, params}); };
}

}  // namespace weft::kernels::cpu
