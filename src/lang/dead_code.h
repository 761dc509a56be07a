#pragma once

#include "lang/trace.h"

namespace weft::lang {

/// Drops the instructions and parameters that no effect or result needs.
void remove_dead_code(Traced& traced);

}  // namespace weft::lang
