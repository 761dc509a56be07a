#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/device_info.h"
#include "weft/dtype.h"

namespace weft {

struct DeviceList {
  std::vector<DeviceInfo> devices;  ///< Best first.
  std::vector<std::string> notes;   ///< Why a back end or an adapter is absent, and the way out.
};

/// Lists the devices without opening them.
DeviceList list_devices();

/// Counts since the device was opened.
struct DeviceCounters {
  uint64_t dispatches = 0;
  uint64_t barriers = 0;
  uint64_t plans_built = 0;
  uint64_t kernels_compiled = 0;
};

namespace plan {
class Engine;
}

/// A handle to an open device. Copies are cheap, and threads may share one.
class Device {
 public:
  /// The default device: `WEFT_DEVICE` if it is set, else `best()`.
  Device();

  /// The best real GPU, else the CPU. A software driver is used only when it is named.
  static Device best();

  /// Opens "cpu", "vulkan" or "vulkan:N". Opening the same device again gives the same handle.
  static Device open(std::string_view id);

  const DeviceInfo& info() const;
  const std::string& id() const { return info().id; }
  bool supports(DType dtype) const;
  MemoryUsage memory() const;
  DeviceCounters counters() const;

  /// Waits for all the work that has been queued.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct Internals;
  explicit Device(std::shared_ptr<plan::Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<plan::Engine> engine_;
};

}  // namespace weft
