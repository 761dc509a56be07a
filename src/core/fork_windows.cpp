#include "core/fork.h"

namespace weft::os {

void on_fork(void (* /*handler*/)()) {}
void spare_children_earlier_exit_handlers() {}

}  // namespace weft::os
