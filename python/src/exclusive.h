#pragma once

#include <memory>

#include "binding.h"
#include "core/format.h"

namespace weft::python {

/// An object for one thread at a time. Weft drops the GIL as it works, so another could get in.
template <class T>
struct Exclusive {
  /// Calls `function` on the object, without the GIL.
  template <class Function>
  auto use(const Function& function) {
    if (std::exchange(*busy, true)) fail<ValueError>("This object is in use by another thread.");
    const std::unique_ptr<bool, void (*)(bool*)> release(busy.get(),
                                                         [](bool* flag) { *flag = false; });
    const WithoutGil released;
    return function(object);
  }

  T object;
  /// The GIL guards it. Objects that share state share it too.
  std::shared_ptr<bool> busy = std::make_shared<bool>(false);
};

}  // namespace weft::python
