#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "backend/registry.h"

namespace weft {

/// Decides which device to open, and keeps the handles that a process shares. Thread-safe.
class DeviceChooser {
 public:
  explicit DeviceChooser(std::vector<backend::Backend> backends) : registry_(std::move(backends)) {}

  /// The one over this build's back ends.
  static DeviceChooser& builtin();

  backend::Registry& registry() { return registry_; }

  /// The shared handle of a listed device. One that was lost is replaced.
  Device shared(const DeviceInfo& info);
  /// As `Device::best`.
  Device best();
  /// As `DeviceBuilder::build`.
  Device build(const DeviceBuilder& request);

 private:
  using Opener = std::function<Device(const DeviceInfo&)>;

  Device choose(const DeviceBuilder& request, const Opener& open);
  static std::string shortfall(const DeviceBuilder& request, const DeviceInfo& info);

  backend::Registry registry_;
  std::mutex shared_mutex_;
  std::map<std::pair<std::string, std::string>, Device> shared_;  ///< By id and restrictions.
  std::mutex best_mutex_;
  std::optional<Device> best_;
};

}  // namespace weft
