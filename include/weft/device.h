#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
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

/// Lists the devices without opening them. They rank by kind; within a kind, Vulkan comes before
/// WebGPU.
DeviceList list_devices();

/// Describes the device that `Device::open(query)` would give, without opening it.
DeviceInfo find_device(std::string_view query);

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

  /// The best real GPU that opens and passes a known-answer check, else the CPU. Each GPU that is
  /// passed over gets a warning. A software driver is used only when it is named.
  static Device best();

  /// Opens a device by its id ("cpu", "vulkan:1"), its back end ("webgpu" is "webgpu:0"), its index
  /// ("2") or a part of its name in any case ("radeon"). No other is put in its place. Opening the
  /// same device again gives the same handle.
  static Device open(std::string_view query);
  /// Opens `list_devices().devices[index]`.
  static Device open(size_t index);

  /// Whether this machine has such a device. It is not opened.
  static bool is_available(std::string_view query);
  /// Waits for queued work, and tells whether the device still answers. If not, logs why.
  bool is_available() const;

  const DeviceInfo& info() const;
  const std::string& id() const { return info().id; }
  bool supports(DType dtype) const;
  MemoryUsage memory() const;
  DeviceCounters counters() const;

  /// How many of `items` to take at a time, if each needs this much memory: a batch fits one
  /// binding and half of the free memory, and batches come out even. Throws MemoryError if a single
  /// item does not fit the free memory.
  uint64_t suggest_batch_size(uint64_t items, uint64_t bytes_per_item) const;

  /// Waits for all the work that has been queued.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct Internals;
  explicit Device(std::shared_ptr<plan::Engine> engine) : engine_(std::move(engine)) {}

  std::shared_ptr<plan::Engine> engine_;
};

/// Whether a discrete GPU comes before an integrated one, or after.
enum class PowerPreference : uint8_t { high_performance, low_power };

/// Opens the best device that meets some requirements.
class DeviceBuilder {
 public:
  /// A name for `info().label` and for graphics debuggers.
  DeviceBuilder& label(std::string text);
  /// Only the devices of "vulkan", "webgpu" or "cpu". This admits software drivers, last.
  DeviceBuilder& backend(std::string name);
  /// Only the device that `Device::open(query)` names.
  DeviceBuilder& device(std::string query);
  DeviceBuilder& power_preference(PowerPreference preference);
  /// One of `weft::feature`. Throws ValueError for another name.
  DeviceBuilder& require_feature(std::string name);
  /// A feature or an extension under the API's own name: see `DeviceInfo::api_features`.
  DeviceBuilder& require_api_feature(std::string name);
  /// One of `weft::limit`, at `value` or better. Throws ValueError for another name.
  DeviceBuilder& require_limit(const std::string& name, uint64_t value);
  /// The most bytes that the device will hold in buffers.
  DeviceBuilder& memory_cap(uint64_t bytes);

  /// A new instance, with its own memory and queue. Unless it was named, it is checked as
  /// `Device::best` checks. Throws DeviceError, listing what each candidate lacks.
  Device build() const;

 private:
  friend class DeviceChooser;

  std::string label_;
  std::string backend_;
  std::optional<std::string> query_;
  PowerPreference power_ = PowerPreference::high_performance;
  std::vector<std::string> features_;
  Limits limits_;
  std::optional<uint64_t> memory_cap_;
};

}  // namespace weft
