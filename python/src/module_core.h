#pragma once

#include "weft/nn/layers.h"

namespace weft::python {

/// The C++ side of a Python module.
struct Core {
  nn::ModulePtr module;

  nn::Module* operator->() const { return module.get(); }
  const nn::Layer& layer() const { return dynamic_cast<const nn::Layer&>(*module); }
};

}  // namespace weft::python
