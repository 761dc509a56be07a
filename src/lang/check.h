#pragma once

#include "lang/ir.h"

namespace weft::lang {

/// Throws TypeError if the kernel asks for more than `features` offer, or has a barrier that only
/// some threads may reach.
void check(const Kernel& kernel, const Features& features);

}  // namespace weft::lang
