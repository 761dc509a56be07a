#include "kernels/cpu/call.h"

#include <cstring>
#include <mutex>

namespace weft::kernels::cpu {

void Call::report(int buffer, const Fault& fault) const {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Fault recorded;
  std::memcpy(&recorded, buffers[buffer], sizeof recorded);
  if (recorded.kind == Fault::none) std::memcpy(buffers[buffer], &fault, sizeof fault);
}

int64_t point_work(const Job& job) {
  int64_t work = 0;
  for (const Term& term : job.terms) work += term.kind == Term::Kind::apply ? cost(term.op) : 1;
  return work;
}

}  // namespace weft::kernels::cpu
