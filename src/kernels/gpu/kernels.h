#pragma once

// The kernels for GPUs, one function for each kind of job. Each picks its tile sizes from the job
// and the device, and adds one or more launches.

#include <span>

#include "kernels/gpu/launcher.h"

namespace weft::kernels::gpu {

void elementwise(const Job& job, Launcher& launcher);
void reduce(const Job& job, Launcher& launcher);
void matmul(const Job& job, Launcher& launcher);
void matvec(std::span<const Job> jobs, Launcher& launcher);
void attention(const Job& job, Launcher& launcher);
void sort(const Job& job, Launcher& launcher);
void scan(const Job& job, Launcher& launcher);

}  // namespace weft::kernels::gpu
