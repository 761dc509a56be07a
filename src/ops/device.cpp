#include "weft/device.h"

#include <array>
#include <map>
#include <mutex>

#include "backend/registry.h"
#include "core/os.h"
#include "ops/internals.h"
#include "plan/engine.h"

namespace weft {
namespace {

Device default_device() {
  if (const auto id = os::environment("WEFT_DEVICE")) return Device::open(*id);
  return Device::best();
}

}  // namespace

DeviceList list_devices() { return backend::list_devices(); }

Device Internals::adopt(std::shared_ptr<backend::Device> device) {
  return Device(std::make_shared<plan::Engine>(std::move(device)));
}

Device::Device() {
  static const Device chosen = default_device();
  engine_ = chosen.engine_;
}

Device Device::best() { return open(list_devices().devices.front().id); }

Device Device::open(std::string_view id) {
  const std::string full_id = backend::resolve_id(id);
  static std::mutex mutex;
  static std::map<std::string, Device> opened;
  const std::scoped_lock lock(mutex);
  if (const auto found = opened.find(full_id); found != opened.end()) return found->second;
  return opened.emplace(full_id, Internals::adopt(backend::open_device(full_id))).first->second;
}

const DeviceInfo& Device::info() const { return engine_->device().info(); }

bool Device::supports(DType dtype) const {
  if (itemsize(dtype) < 8) return true;
  const lang::Features& features = engine_->device().capabilities().features;
  return dtype == f64 ? features.float64 : features.int64;
}

MemoryUsage Device::memory() const { return engine_->device().memory(); }
DeviceCounters Device::counters() const { return engine_->counters(); }
void Device::synchronize() const { engine_->device().synchronize(); }

}  // namespace weft
