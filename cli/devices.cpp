#include "cli/commands.h"
#include "cli/output.h"

namespace weft::cli {
namespace {

void print_json(const DeviceList& list) {
  std::vector<JsonObject> devices;
  for (const DeviceInfo& device : list.devices) {
    devices.emplace_back()
        .add("id", device.id)
        .add("name", device.name)
        .add("kind", to_string(device.kind))
        .add("driver", device.driver)
        .add("memory_bytes", device.memory_bytes.value_or(0));
  }
  print(JsonObject().add("devices", devices).add("notes", list.notes));
}

void print_table(const DeviceList& list) {
  for (const DeviceInfo& device : list.devices) {
    print(format("{:<9} {:<14} {:>9}  {} ({})\n", device.id, to_string(device.kind),
                 format_bytes(device.memory_bytes.value_or(0)), device.name, device.driver));
  }
  for (const std::string& note : list.notes) print(format("note: {}\n", note));
}

}  // namespace

int run_devices(bool json) {
  const DeviceList list = list_devices();
  json ? print_json(list) : print_table(list);
  return 0;
}

}  // namespace weft::cli
