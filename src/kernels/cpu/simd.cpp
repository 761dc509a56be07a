// Highway compiles this file once for each instruction set.

#include "kernels/cpu/simd.h"

#include "backend/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd_codes-inl.h"
#include "kernels/cpu/simd_products-inl.h"
#include "kernels/cpu/simd_strips-inl.h"

#if HWY_ONCE
namespace weft::kernels::cpu {

HWY_EXPORT(find_strip_routines);
HWY_EXPORT(find_product_routines);
HWY_EXPORT(find_code_routines);

const StripRoutines& strip_routines() { return *HWY_DYNAMIC_DISPATCH(find_strip_routines)(); }

const ProductRoutines& product_routines(DType dtype) {
  return *HWY_DYNAMIC_DISPATCH(find_product_routines)(dtype);
}

const CodeRoutines* code_routines(int64_t bits, int64_t group_size) {
  return HWY_DYNAMIC_DISPATCH(find_code_routines)(bits, group_size);
}

}  // namespace weft::kernels::cpu
#endif
