#include "core/fork.h"

namespace weft::os {

void on_fork(void (* /*handler*/)()) {}

}  // namespace weft::os
