#pragma once

#include "weft/dtype.h"

namespace weft {

/// While it lives, this thread's `matmul`, `linear`, convolutions and attention convert their float
/// inputs, but for f64, to a 16-bit type. Weights stay f32, and so do their gradients.
class Autocast {
 public:
  /// f16, bf16, or f32 to turn it off again.
  explicit Autocast(DType dtype);
  ~Autocast();
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;

 private:
  DType outer_;
};

}  // namespace weft
