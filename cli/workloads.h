#pragma once

// The work that `weft tune` measures. Each holds its inputs, and queues the same work in every
// call.

#include <functional>

#include "cli/commands.h"

namespace weft::cli {

struct Workload {
  Device device;
  std::function<void()> run;
};

/// A language model's prefill and decoding, or an encoder's forward pass, alone and in a batch.
Workload model_workload(const ModelArguments& arguments);

/// Matmuls and convolutions of the sizes that many models have.
Workload common_workload(const Device& device, DType dtype);

}  // namespace weft::cli
