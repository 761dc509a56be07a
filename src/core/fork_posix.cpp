#include <pthread.h>

#include "core/fork.h"

namespace weft::os {

void on_fork(void (*handler)()) { ::pthread_atfork(nullptr, nullptr, handler); }

}  // namespace weft::os
