#pragma once

#include "backend/backend.h"
#include "kernels/job.h"

namespace weft::kernels::cpu {

/// The hand-written kernel for `job`. It is called with the job's buffers, by number, and with its
/// scalars as params: scalar i is words 2i (low) and 2i + 1, the bits of its compute type.
/// It may be called many times, and from one thread at a time.
backend::HostFunction host_kernel(const Job& job);

}  // namespace weft::kernels::cpu
