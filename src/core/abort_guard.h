#pragma once

// For a C library that reports some failures only by calling abort().

namespace weft::os {

/// Makes `survives_abort` work from now on. Any other abort goes to the handler that was there.
void watch_for_aborts();

/// False if `call` aborted, which then ends the call and not the process. It must hold nothing that
/// has a destructor. On Windows an abort cannot be caught.
bool survives_abort(void (*call)(const void* context), const void* context);

template <class Call>
bool survives_abort(const Call& call) {
  return survives_abort([](const void* context) { (*static_cast<const Call*>(context))(); }, &call);
}

}  // namespace weft::os
