#pragma once

#include "lang/trace.h"

namespace weft::lang {

bool uses_int64(const Kernel& kernel);

/// The same program, finished, with every i64 as an exact pair of u32. A function still takes and
/// gives its i64 whole, and only splits and joins them.
Traced lower_int64(const Traced& traced, Features features);

}  // namespace weft::lang
