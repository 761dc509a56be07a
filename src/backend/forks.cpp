#include "backend/forks.h"

#include <atomic>

#include "core/fork.h"
#include "core/format.h"

namespace weft::backend {
namespace {

std::atomic<bool> has_started_a_driver = false;
std::atomic<bool> has_inherited_drivers = false;

}  // namespace

void note_driver_started() {
  if (!has_started_a_driver.exchange(true)) os::on_fork([] { has_inherited_drivers = true; });
}

bool drivers_are_inherited() { return has_inherited_drivers; }

void require_own_driver(const DeviceInfo& device) {
  if (!has_inherited_drivers || device.kind == DeviceKind::cpu) return;
  fail<DeviceError>(
      "{} cannot be used in a forked process, since the parent had started its driver. Start "
      "processes with spawn, as multiprocessing.get_context(\"spawn\") does, or use the cpu.",
      device.id);
}

}  // namespace weft::backend
