#pragma once

#include <optional>

#include "kernels/gpu/launcher.h"

namespace weft::kernels::gpu {

/// For a convolution whose image is dense along `axis`, but whose weight is not and would be read
/// an element at a time in many places: launches a copy of the weight in the image's order, and
/// gives the job that reads that. Nothing for any other job.
std::optional<Job> with_repacked_weight(const Job& job, int axis, Launcher& launcher);

}  // namespace weft::kernels::gpu
