#pragma once

// Lists of traced values: variables for them, and choices between them.

#include "kernels/gpu/launcher.h"

namespace weft::kernels::gpu {

/// Variables for a list of values.
class Variables {
 public:
  explicit Variables(const Values& initial);
  Values get() const;
  void set(const Values& values) const;

 private:
  std::vector<lang::Variable> variables_;
};

/// `choices[index]`, for an index that is known only at run time.
Value pick(Value index, const Values& choices);

Values select_all(Value condition, const Values& a, const Values& b);

}  // namespace weft::kernels::gpu
