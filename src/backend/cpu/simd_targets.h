#pragma once

// Include this before any Highway header. Each target is another pass of the compiler over the
// file, so there are few: the baseline, AVX2 and AVX-512 on x86, and NEON on Arm.

#define HWY_DISABLED_TARGETS                                                         \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | \
   HWY_NEON_BF16 | HWY_ALL_SVE)
