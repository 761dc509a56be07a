#pragma once

#include <dlpack/dlpack.h>

#include <array>
#include <utility>

#include "weft/dtype.h"

namespace weft::dlpack {

/// Each element type's kind in DLPack. Its bits follow from its size.
inline constexpr std::array<std::pair<DType, DLDataTypeCode>, 10> type_codes{{{boolean, kDLBool},
                                                                              {u8, kDLUInt},
                                                                              {i8, kDLInt},
                                                                              {u32, kDLUInt},
                                                                              {i32, kDLInt},
                                                                              {i64, kDLInt},
                                                                              {f16, kDLFloat},
                                                                              {bf16, kDLBfloat},
                                                                              {f32, kDLFloat},
                                                                              {f64, kDLFloat}}};

}  // namespace weft::dlpack
