#include "native/bridge.h"

namespace weft::web {

void await_read() { throw WouldBlock(); }

}  // namespace weft::web
