#include "ops/device_chooser.h"

#include "backend/limits.h"
#include "backend/restrictions.h"
#include "core/format.h"
#include "core/log.h"
#include "ops/device_check.h"
#include "ops/internals.h"
#include "ops/lost_device.h"

namespace weft {
namespace {

/// What went wrong with the device, if anything did. Mistakes in the settings are thrown on.
std::optional<std::string> fault_of(const std::function<void()>& attempt) {
  try {
    attempt();
    return std::nullopt;
  } catch (const DeviceError& error) {
    return error.what();
  } catch (const MemoryError& error) {
    return error.what();
  } catch (const IndexError& error) {
    // A miscompiled kernel may set the error record.
    return error.what();
  }
}

}  // namespace

DeviceChooser& DeviceChooser::builtin() {
  static DeviceChooser chooser(backend::builtin_backends());
  return chooser;
}

Device DeviceChooser::shared(const DeviceInfo& info) {
  const std::pair key(info.id,
                      info.kind == DeviceKind::cpu ? "" : backend::requested_restrictions());
  const std::scoped_lock lock(shared_mutex_);
  std::erase_if(shared_, [](const auto& entry) { return ops::is_lost(entry.second); });
  if (!shared_.contains(key)) shared_.emplace(key, Internals::adopt(registry_.open(info)));
  return shared_.at(key);
}

Device DeviceChooser::best() {
  const std::scoped_lock lock(best_mutex_);
  if (best_ && ops::is_lost(*best_)) best_.reset();
  if (!best_) best_ = choose({}, [this](const DeviceInfo& info) { return shared(info); });
  return shared(best_->info());
}

Device DeviceChooser::build(const DeviceBuilder& request) {
  const auto open = [&](const DeviceInfo& info) {
    return Internals::adopt(
        registry_.open(info, {.label = request.label_, .memory_cap = request.memory_cap_}));
  };
  if (!request.query_) {
    // The check gets an instance of its own, so that a small cap cannot fail a sound device.
    const auto open_for_check = [this](const DeviceInfo& info) {
      return Internals::adopt(registry_.open(info));
    };
    const DeviceInfo chosen = choose(request, open_for_check).info();
    return open(chosen);
  }

  const DeviceInfo info = registry_.find(*request.query_, request.backend_);
  if (const std::string lack = shortfall(request, info); !lack.empty()) {
    fail<DeviceError>("{} ({}) does not meet the requirements: {} Ask for less, or name another.",
                      info.id, info.name, lack);
  }
  return open(info);
}

Device DeviceChooser::choose(const DeviceBuilder& request, const Opener& open) {
  std::optional<Device> chosen;
  std::vector<std::string> reasons;
  const auto accept = [&](const DeviceInfo& info) {
    const auto refuse = [&](const std::string& reason) {
      reasons.push_back(weft::format("{} ({}): {}", info.id, info.name, reason));
      return false;
    };
    if (const std::string lack = shortfall(request, info); !lack.empty()) return refuse(lack);
    if (info.kind == DeviceKind::software_gpu && request.backend_.empty()) {
      return refuse("it is a software driver, which is used only when it is named.");
    }
    const auto fault = fault_of([&] {
      const Device device = open(info);
      // The CPU has no driver to distrust.
      if (info.kind != DeviceKind::cpu) check_known_answers(device);
      chosen = device;
    });
    if (!fault) return true;
    log(LogLevel::warning, weft::format("passing over {} ({}): {}", info.id, info.name, *fault));
    return refuse(*fault);
  };
  registry_.offer(request.power_, request.backend_, accept);
  if (chosen) return *chosen;

  const std::vector<std::string> notes = registry_.list(request.backend_).notes;
  reasons.insert(reasons.end(), notes.begin(), notes.end());
  fail<DeviceError>("no device meets the requirements.\n  {}", join(reasons, "\n  "));
}

/// A sentence on what the device lacks; empty if it lacks nothing.
std::string DeviceChooser::shortfall(const DeviceBuilder& request, const DeviceInfo& info) {
  std::vector<std::string> missing = info.compatibility(request.features_).unsupported;
  for (const auto& [name, needed] : request.limits_) {
    const std::optional<uint64_t> offered = info.limit(name);
    if (offered && backend::limit_suffices(name, *offered, needed)) continue;
    missing.push_back(weft::format("{} of {} (it has {})", name, needed,
                                   offered ? std::to_string(*offered) : "no such limit"));
  }
  return missing.empty() ? "" : weft::format("it lacks {}.", join(missing));
}

}  // namespace weft
