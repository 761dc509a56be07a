#pragma once

#include "kernels/job.h"

namespace weft::plan {

/// Puts a fused job's axes in the order of its memory, drops those of one element, and merges
/// neighbours that every access walks as one.
void tidy_axes(kernels::Job& job);

}  // namespace weft::plan
