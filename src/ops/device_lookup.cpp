// Finding devices by name. A browser has a way of its own, since it opens them asynchronously.

#include <mutex>
#include <optional>

#include "core/interrupt.h"
#include "core/os.h"
#include "ops/device_chooser.h"
#include "ops/lost_device.h"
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

Device::Device() {
  static std::mutex mutex;
  static std::optional<Device> chosen;
  const std::unique_lock lock = lock_or_block(mutex);
  if (chosen && ops::is_lost(*chosen)) chosen.reset();
  if (!chosen) chosen = default_device();
  engine_ = chosen->engine_;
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

}  // namespace weft
