#include "core/abort_guard.h"

namespace weft::os {

void watch_for_aborts() {}

bool survives_abort(void (*call)(const void* context), const void* context) {
  call(context);
  return true;
}

}  // namespace weft::os
