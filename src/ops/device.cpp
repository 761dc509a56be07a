#include "weft/device.h"

#include "backend/forks.h"
#include "backend/loss.h"
#include "backend/sizing.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "ops/internals.h"
#include "ops/lost_device.h"
#include "plan/engine.h"
#include "weft/error.h"

namespace weft {

Device Internals::adopt(std::shared_ptr<backend::Device> device) {
  return Device(std::make_shared<plan::Engine>(std::move(device)));
}

bool ops::is_lost(const Device& device) { return Internals::engine(device).device().is_lost(); }

const std::string& ops::id_unless_lost(const Device& device) {
  if (is_lost(device)) backend::fail_lost(device.id(), "use an earlier array", "an earlier fault");
  return device.id();
}

void ops::fail_for_two_devices(std::string_view operation, const Device& a, const Device& b) {
  fail<ValueError>("{}: the arrays are on different devices, {} and {}. Move one with to().",
                   operation, id_unless_lost(a), id_unless_lost(b));
}

bool Device::is_available() const {
  try {
    synchronize();
    return true;
  } catch (const DeviceError& error) {
    log(LogLevel::warning, error.what());
    return false;
  }
}

const DeviceInfo& Device::info() const { return engine_->device().info(); }

bool Device::supports(DType dtype) const {
  return dtype != f64 || engine_->device().capabilities().features.float64;
}

MemoryUsage Device::memory() const { return engine_->device().memory(); }
DeviceCounters Device::counters() const { return engine_->counters(); }

uint64_t Device::suggest_batch_size(uint64_t items, uint64_t bytes_per_item) const {
  return backend::suggest_batch_size(engine_->device(), items, bytes_per_item);
}

void Device::synchronize() const {
  backend::require_own_driver(info());
  const Blocking blocking;
  engine_->device().synchronize();
}

}  // namespace weft
