#pragma once

#include <map>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/values.h"

namespace weft::kernels::gpu {

/// Starts the loads that a term needs at a point, so that other work hides their wait. It keeps
/// their raw words, since unpacking one would wait for it.
class Prefetch {
 public:
  Prefetch(const Expression& expression, int term, Point at);

  /// The point, with those loads known.
  Point ready() const;

 private:
  bool is_packed(const Term& load) const;

  const Job& job_;
  Point at_;
  std::map<int, Variables> loads_;
};

}  // namespace weft::kernels::gpu
