#pragma once

#include "backend/cpu/simd_targets.h"
// The line above must come before Highway.
#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <functional>
#include <string>

#include "backend/cpu/device.h"

namespace weft {

/// Runs `test` on each instruction set that was compiled and that this machine has.
inline void on_each_target(const std::function<void()>& test) {
#ifdef HWY_COMPILE_ONLY_STATIC
  REQUIRE(backend::cpu::describe().api == hwy::TargetName(HWY_STATIC_TARGET));
  test();
#else
  struct Restore {
    ~Restore() { hwy::SetSupportedTargetsForTest(0); }
  } const restore;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const std::string name = hwy::TargetName(target);
    CAPTURE(name);
    hwy::SetSupportedTargetsForTest(target);
    REQUIRE(backend::cpu::describe().api == name);
    test();
  }
#endif
}

}  // namespace weft
