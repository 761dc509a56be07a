#pragma once

#include "binding.h"
#include "weft/compile.h"

namespace weft::python {

/// A Python array whose value is kept in a variable: the base of `nn.Parameter`.
struct LiveArray : Array {
  explicit LiveArray(Variable place)
      : Array(place.get()), variable(std::move(place)), seen(*this) {}

  /// Gives the variable what was assigned to this object, or else takes the variable's value.
  void synchronize() {
    if (defined() && !is(seen)) variable.set(*this);
    seen = variable.get();
    Array::operator=(seen);
  }

  /// Until its next read, it does not keep the variable from being updated in place.
  void let_go() {
    seen = Array();
    Array::operator=(seen);
  }

  Variable variable;
  Array seen;
};

/// What indexing a live array gives. Its Python subclass refuses assignments, which would be lost.
struct Excerpt : Array {};

}  // namespace weft::python
