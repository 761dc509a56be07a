#include "weft/device.h"

#include "backend/sizing.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "core/os.h"
#include "ops/device_chooser.h"
#include "ops/internals.h"
#include "plan/engine.h"
#include "weft/error.h"

namespace weft {
namespace {

backend::Registry& registry() { return DeviceChooser::builtin().registry(); }

Device default_device() {
  if (const auto query = os::environment("WEFT_DEVICE")) return Device::open(*query);
  return Device::best();
}

}  // namespace

DeviceList list_devices() { return registry().list(); }

DeviceInfo find_device(std::string_view query) { return registry().find(query); }

Device Internals::adopt(std::shared_ptr<backend::Device> device) {
  return Device(std::make_shared<plan::Engine>(std::move(device)));
}

Device::Device() {
  static const Device chosen = default_device();
  engine_ = chosen.engine_;
}

Device Device::best() { return DeviceChooser::builtin().best(); }

Device Device::open(std::string_view query) {
  return DeviceChooser::builtin().shared(find_device(query));
}

Device Device::open(size_t index) { return DeviceChooser::builtin().shared(registry().at(index)); }

bool Device::is_available(std::string_view query) {
  try {
    find_device(query);
    return true;
  } catch (const DeviceError&) {
    return false;
  }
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
  const Blocking blocking;
  engine_->device().synchronize();
}

}  // namespace weft
