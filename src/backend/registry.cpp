#include "backend/registry.h"

#include <algorithm>

#include "backend/cpu/device.h"
#include "core/format.h"

#ifdef WEFT_VULKAN
#include "backend/vulkan/device.h"
#endif

namespace weft::backend {
namespace {

struct Entry {
  DeviceInfo info;
  std::function<std::shared_ptr<Device>()> open;
};

struct Catalogue {
  std::vector<Entry> entries;
  std::vector<std::string> notes;
};

void add_vulkan(Catalogue& catalogue) {
#ifdef WEFT_VULKAN
  try {
    const vulkan::AdapterList found = vulkan::find_adapters();
    for (const vulkan::Adapter& adapter : found.adapters) {
      catalogue.entries.push_back({adapter.info, [adapter] { return vulkan::open(adapter); }});
    }
    catalogue.notes.insert(catalogue.notes.end(), found.notes.begin(), found.notes.end());
  } catch (const Error& error) {
    catalogue.notes.emplace_back(error.what());
  }
#else
  catalogue.notes.emplace_back("Vulkan: not in this build. Configure with -DWEFT_VULKAN=ON.");
#endif
}

Catalogue find_devices() {
  Catalogue catalogue{.entries = {{cpu::describe(), cpu::open}}};
  add_vulkan(catalogue);
  std::ranges::stable_sort(catalogue.entries, {},
                           [](const Entry& entry) { return entry.info.kind; });
  return catalogue;
}

Entry find_device(std::string_view id) {
  if (id == "cpu") return {cpu::describe(), cpu::open};
  const Catalogue catalogue = find_devices();
  std::string choices;
  for (const Entry& entry : catalogue.entries) {
    const std::string_view full = entry.info.id;
    if (id == full || id == full.substr(0, full.find(':'))) return entry;
    choices += format("{}{} ({})", choices.empty() ? "" : ", ", full, entry.info.name);
  }
  std::string notes;
  for (const std::string& note : catalogue.notes) notes += " " + note;
  fail<DeviceError>("unknown device '{}'. This machine has: {}.{}", id, choices, notes);
}

}  // namespace

DeviceList list_devices() {
  Catalogue catalogue = find_devices();
  DeviceList list{.notes = std::move(catalogue.notes)};
  for (Entry& entry : catalogue.entries) list.devices.push_back(std::move(entry.info));
  return list;
}

std::string resolve_id(std::string_view id) { return find_device(id).info.id; }

std::shared_ptr<Device> open_device(const std::string& id) { return find_device(id).open(); }

}  // namespace weft::backend
