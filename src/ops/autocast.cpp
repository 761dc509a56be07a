#include "ops/autocast.h"

#include <utility>

#include "core/format.h"
#include "weft/autocast.h"
#include "weft/ops.h"

namespace weft {
namespace {

thread_local DType current_autocast = f32;

DType checked_autocast(DType dtype) {
  if (is_floating(dtype) && dtype != f64) return dtype;
  fail<TypeError>("autocast: the type is {}. Give float16 or bfloat16, or float32 to turn it off.",
                  dtype);
}

}  // namespace

Autocast::Autocast(DType dtype)
    : outer_(std::exchange(current_autocast, checked_autocast(dtype))) {}
Autocast::~Autocast() { current_autocast = outer_; }

DType ops::autocast_type() { return current_autocast; }

Array ops::autocast(const Array& x) {
  if (current_autocast == f32 || !x.defined()) return x;
  return is_floating(x.dtype()) && x.dtype() != f64 ? astype(x, current_autocast) : x;
}

}  // namespace weft
