#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "core/fork.h"

namespace weft::os {

void on_fork(void (*handler)()) { ::pthread_atfork(nullptr, nullptr, handler); }

void spare_children_earlier_exit_handlers() {
#ifdef __GLIBC__
  static const pid_t parent = ::getpid();
  const auto leave = [](int status, void* /*unused*/) {
    if (::getpid() == parent) return;
    std::fflush(nullptr);
    std::_Exit(status);
  };
  ::on_exit(leave, nullptr);
#endif
}

}  // namespace weft::os
