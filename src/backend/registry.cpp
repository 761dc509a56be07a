#include "backend/registry.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "backend/forks.h"
#include "backend/restrictions.h"
#include "core/fork.h"
#include "core/format.h"
#include "core/os.h"

namespace weft::backend {
namespace {

auto kinds_in_order(PowerPreference power) {
  std::array kinds{DeviceKind::discrete_gpu, DeviceKind::integrated_gpu,
                   DeviceKind::virtual_gpu,  DeviceKind::unknown_gpu,
                   DeviceKind::cpu,          DeviceKind::software_gpu};
  if (power == PowerPreference::low_power) std::swap(kinds[0], kinds[1]);
  return kinds;
}

/// Longer numbers, such as "4090", are parts of names.
bool is_index(std::string_view query) {
  return !query.empty() && query.size() <= 2 &&
         std::ranges::all_of(query, [](unsigned char c) { return std::isdigit(c) != 0; });
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

}  // namespace

DeviceList Registry::list(std::string_view backend) {
  DeviceList all;
  offer(PowerPreference::high_performance, backend, [&](const DeviceInfo& info) {
    all.devices.push_back(info);
    return false;
  });
  for (const Backend* each : backends(backend)) {
    for (const std::string& note : adapters(*each).notes) all.notes.push_back(note);
  }
  return all;
}

bool Registry::offer(PowerPreference power, std::string_view backend,
                     const std::function<bool(const DeviceInfo&)>& accept) {
  for (const DeviceKind kind : kinds_in_order(power)) {
    for (const Backend* each : backends(backend)) {
      for (const DeviceInfo& info : adapters(*each).devices) {
        if (info.kind == kind && accept(info)) return true;
      }
    }
  }
  return false;
}

DeviceInfo Registry::find(std::string_view query, std::string_view backend) {
  if (is_index(query)) return at(std::stoul(std::string(query)), backend);

  const std::string_view prefix = query.substr(0, query.find(':'));
  const bool is_id = std::ranges::count(backends_, prefix, &Backend::name) > 0;
  if (is_id && !backend.empty() && backend != prefix) {
    fail<ValueError>("device '{}' is not on the back end '{}'. Name only one.", query, backend);
  }
  DeviceInfo found;
  const auto matches = [&](const DeviceInfo& info) {
    found = info;
    return is_id ? query == prefix || query == info.id : contains_in_any_case(info.name, query);
  };
  if (!offer(PowerPreference::high_performance, is_id ? prefix : backend, matches)) {
    fail_unknown(query, backend);
  }
  return found;
}

DeviceInfo Registry::at(size_t index, std::string_view backend) {
  const DeviceList all = list(backend);
  if (index >= all.devices.size()) fail_unknown(std::to_string(index), backend);
  return all.devices[index];
}

std::shared_ptr<Device> Registry::open(const DeviceInfo& info, OpenOptions options) {
  require_own_driver(info);
  const Backend& backend = *backends(info.id.substr(0, info.id.find(':'))).front();
  const std::vector<DeviceInfo> own = adapters(backend).devices;
  const auto index = std::ranges::find(own, info.id, &DeviceInfo::id) - own.begin();
  options.restrictions = requested_restrictions();
  std::shared_ptr<Device> device = backend.open(static_cast<size_t>(index), options);
  if (info.kind != DeviceKind::cpu) os::spare_children_earlier_exit_handlers();
  return device;
}

std::vector<const Backend*> Registry::backends(std::string_view name) const {
  std::vector<const Backend*> named;
  std::vector<std::string> names;
  for (const Backend& each : backends_) {
    if (name.empty() || name == each.name) named.push_back(&each);
    names.push_back(each.name);
  }
  if (named.empty()) fail<ValueError>("unknown back end '{}'. There are: {}.", name, join(names));
  return named;
}

DeviceList Registry::adapters(const Backend& backend) {
  const Restrictions restrictions(requested_restrictions());
  const std::scoped_lock lock(mutex_);
  if (!adapters_.contains(backend.name)) {
    try {
      adapters_.emplace(backend.name, backend.list());
    } catch (const DeviceError& error) {
      adapters_.emplace(backend.name, DeviceList{.notes = {error.what()}});
    }
  }
  DeviceList own = adapters_.at(backend.name);
  for (DeviceInfo& info : own.devices) {
    if (info.kind == DeviceKind::cpu) continue;
    note_driver_started();
    restrictions.apply(info);
  }
  return own;
}

void Registry::fail_unknown(std::string_view query, std::string_view backend) {
  const DeviceList all = list();
  std::vector<std::string> choices;
  choices.reserve(all.devices.size());
  for (const DeviceInfo& info : all.devices) {
    choices.push_back(weft::format("{} ({})", info.id, info.name));
  }
  fail<DeviceError>("unknown device '{}'{}{}. This machine has: {}.{}{}", query,
                    backend.empty() ? "" : " on ", backend, join(choices),
                    all.notes.empty() ? "" : " ", join(all.notes, " "));
}

}  // namespace weft::backend
