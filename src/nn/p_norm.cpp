#include "nn/p_norm.h"

#include <cmath>

#include "nn/precision.h"
#include "ops/gradient.h"

namespace weft::nn {

Array p_norm(const Array& x, double p, const Axes& axes) {
  const Array wide = widen(x);
  if (p == 2 || x.size() == 0) return ops::norm_root(sum(square(wide), axes, true), 2);
  if (p == 1) return sum(abs(wide), axes, true);
  if (p == 0) return sum(astype(wide != 0, wide.dtype()), axes, true);
  if (std::isinf(p)) return p > 0 ? max(abs(wide), axes, true) : min(abs(wide), axes, true);
  return ops::norm_root(sum(pow(abs(wide), p), axes, true), p);
}

}  // namespace weft::nn
