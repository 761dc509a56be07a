#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lang/ir.h"
#include "weft/kernel/launch.h"

namespace weft::kernel {

using Sizes = std::array<uint32_t, 3>;

struct Grid {
  uint32_t threads() const { return group[0] * group[1] * group[2]; }
  int64_t group_count() const { return int64_t{groups[0]} * groups[1] * groups[2]; }

  Sizes group{1, 1, 1};
  Sizes groups{1, 1, 1};  ///< They may pass the device's limit along an axis.
};

/// `launch`, with what it leaves empty taken from `defaults`.
Launch overlay(const Launch& launch, Launch defaults);

/// The launch's, or else the first array's. The default one is opened only if there is neither.
Device device_of_call(const Arguments& arguments, const Launch& launch);

/// Checks the launch's sizes, and fills in those that it leaves out.
Grid resolve_grid(std::string_view operation, const Launch& launch, int64_t default_threads,
                  const lang::Features& features);

}  // namespace weft::kernel
