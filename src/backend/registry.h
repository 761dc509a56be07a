#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "backend/backend.h"

namespace weft::backend {

/// A row in the table of back ends. Each back end's folder offers these two functions.
struct Backend {
  std::string name;
  /// Its adapters, best first, with ids that count up ("vulkan:0"), and notes on what is missing
  /// and how to get it. It opens no device. It may throw DeviceError, whose message becomes a note.
  std::function<DeviceList()> list;
  /// A new instance of `list().devices[index]`.
  std::function<std::shared_ptr<Device>(size_t index, const OpenOptions& options)> open;
};

/// The back ends of this build, the preferred one first.
std::vector<Backend> builtin_backends();

/// Ranks, finds and opens the devices of some back ends. Devices rank by kind, then by the order of
/// the back ends, then in their back end's own order. A back end is asked for its adapters once,
/// and only when the answer depends on it, since starting a driver is slow. Thread-safe.
///
/// Wherever a `backend` is taken, an empty one means all of them.
class Registry {
 public:
  explicit Registry(std::vector<Backend> backends) : backends_(std::move(backends)) {}

  DeviceList list(std::string_view backend = {});

  /// Offers the devices to `accept`, best first, until it takes one. False if it took none.
  bool offer(PowerPreference power, std::string_view backend,
             const std::function<bool(const DeviceInfo&)>& accept);

  /// The device that `query` names, as in `Device::open`. Throws DeviceError, listing what there
  /// is.
  DeviceInfo find(std::string_view query, std::string_view backend = {});
  DeviceInfo at(size_t index, std::string_view backend = {});

  /// A new instance of a listed device. `WEFT_LIMITS` applies.
  std::shared_ptr<Device> open(const DeviceInfo& info, OpenOptions options = {});

 private:
  std::vector<const Backend*> backends(std::string_view name) const;
  DeviceList adapters(const Backend& backend);
  [[noreturn]] void fail_unknown(std::string_view query, std::string_view backend);

  std::vector<Backend> backends_;
  std::mutex mutex_;
  std::map<std::string, DeviceList> adapters_;  ///< By back end.
};

}  // namespace weft::backend
