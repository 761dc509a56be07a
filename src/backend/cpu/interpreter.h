#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/backend.h"
#include "backend/cpu/lane_program.h"

namespace weft::backend::cpu {

/// What checked runs fill new memory with: a NaN as any float, and out of range as any index.
inline constexpr int poison = 0xff;

/// A kernel that runs a workgroup at a time, its threads in lockstep, with the groups spread over
/// the thread pool. Accesses out of range and divergence always throw DeviceError. When `checked`,
/// so do races and endless loops. A kernel that is itself checked gets stricter rules still.
class InterpretedKernel final : public Program {
 public:
  /// Throws DeviceError if the kernel needs more than `features` offers.
  InterpretedKernel(const lang::Kernel& kernel, const lang::Features& features, bool checked);

  void run(std::array<uint32_t, 3> groups, std::span<const std::span<std::byte>> buffers,
           std::span<const uint32_t> params) const;

 private:
  struct Launch;
  void run_groups(const Launch& launch, uint64_t first, uint64_t last) const;

  lang::Kernel kernel_;
  uint32_t max_groups_;
  bool checked_;
  size_t lanes_;
  LaneProgram program_;
};

}  // namespace weft::backend::cpu
