#pragma once

// wgpu-native has no way to report a failed submission or wait: it panics, and so aborts. By then
// it has let go of its locks, so the abort is caught, and the device is given up for lost.

#include <functional>

#include "core/abort_guard.h"

namespace weft::backend::webgpu::native {

void note_panic_on_this_thread();

/// False if it panicked. `call` is one call of wgpu-native's.
template <class Call>
bool completes(const Call& call) {
  if (os::survives_abort(call)) return true;
  note_panic_on_this_thread();
  return false;
}

/// Runs a call that releases an object. For a lost device, that may panic too.
void release_object(const std::function<void()>& release);

}  // namespace weft::backend::webgpu::native
