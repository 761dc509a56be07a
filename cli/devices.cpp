#include <optional>

#include "cli/commands.h"
#include "cli/output.h"

namespace weft::cli {
namespace {

using Names = std::vector<std::string>;

/// What the command knows of one device.
struct Inspection {
  DeviceInfo info;
  std::optional<MemoryUsage> memory;  ///< If it was opened.
  std::optional<std::string> error;   ///< If it would not open.
  std::optional<Compatibility> compatibility;
};

Inspection inspect(const DeviceInfo& info, const DevicesArguments& arguments) {
  Inspection seen{.info = info};
  if (!arguments.wanted.empty()) seen.compatibility = info.compatibility(arguments.wanted);
  if (!arguments.detailed()) return seen;
  try {
    seen.memory = Device::open(info.id).memory();
  } catch (const DeviceError& error) {
    seen.error = error.what();
  }
  return seen;
}

std::optional<std::string> if_known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

Names names_in(const FeatureSet& features) { return {features.begin(), features.end()}; }

JsonObject to_json(const SubgroupSizes& sizes) {
  return JsonObject().add("min", sizes.min).add("max", sizes.max);
}

JsonObject to_json(const MatrixTile& tile) {
  return JsonObject()
      .add("input", to_string(tile.input))
      .add("accumulator", to_string(tile.accumulator))
      .add("m", tile.m)
      .add("n", tile.n)
      .add("k", tile.k);
}

JsonObject to_json(const MemoryUsage& memory) {
  return JsonObject()
      .add("total", memory.total)
      .add("free", memory.free)
      .add("used", memory.used)
      .add("pooled", memory.pooled)
      .add("peak", memory.peak)
      .add("allocations", memory.allocations)
      .add("frees", memory.frees);
}

JsonObject to_json(const Compatibility& report) {
  return JsonObject()
      .add("supported", report.supported)
      .add("unsupported", report.unsupported)
      .add("score", report.score)
      .add("summary", report.summary);
}

template <class T>
std::optional<JsonObject> to_json(const std::optional<T>& value) {
  return value ? std::optional(to_json(*value)) : std::nullopt;
}

JsonObject to_json(const Inspection& seen) {
  const DeviceInfo& info = seen.info;
  std::vector<JsonObject> tiles;
  tiles.reserve(info.matrix_tiles.size());
  for (const MatrixTile& tile : info.matrix_tiles) tiles.push_back(to_json(tile));
  JsonObject limits;
  for (const std::string& name : limit_names()) limits.add(name, info.limit(name));
  return JsonObject()
      .add("id", info.id)
      .add("name", info.name)
      .add("kind", to_string(info.kind))
      .add("backend", info.backend)
      .add("vendor", if_known(info.vendor))
      .add("vendor_id", info.vendor_id)
      .add("device_id", info.device_id)
      .add("driver", if_known(info.driver))
      .add("api", if_known(info.api))
      .add("api_version", if_known(info.api_version))
      .add("memory_bytes", info.memory_bytes)
      .add("compute_units", info.compute_units)
      .add("subgroup_sizes", to_json(info.subgroup_sizes))
      .add("matrix_tiles", tiles)
      .add("features", names_in(info.features))
      .add("api_features", names_in(info.api_features))
      .add("limits", limits)
      .add("memory", to_json(seen.memory))
      .add("error", seen.error)
      .add("compatibility", to_json(seen.compatibility));
}

constexpr const char* unknown = "unknown";

std::string as_text(const std::string& text) { return text.empty() ? unknown : text; }
std::string as_count(std::optional<uint64_t> n) { return n ? std::to_string(*n) : unknown; }
std::string as_bytes(std::optional<uint64_t> n) { return n ? format_bytes(*n) : unknown; }
std::string as_hex(std::optional<uint32_t> n) { return n ? weft::format("{:#06x}", *n) : unknown; }
std::string as_list(const Names& names) { return names.empty() ? "none" : join(names); }

void print_row(std::string_view name, std::string_view value) {
  print(weft::format("  {:<16} {}\n", name, value));
}

void print_identity(const DeviceInfo& info) {
  print_row("kind", to_string(info.kind));
  print_row("vendor", as_text(info.vendor));
  print_row("vendor id", as_hex(info.vendor_id));
  print_row("device id", as_hex(info.device_id));
  print_row("driver", as_text(info.driver));
  print_row("API", as_text(info.api));
  print_row("API version", as_text(info.api_version));
  print_row("compute units", as_count(info.compute_units));
  print_row("memory", as_bytes(info.memory_bytes));
}

void print_features(const DeviceInfo& info) {
  const Compatibility common = info.compatibility(feature_names());
  print_row("features", as_list(common.supported));
  print_row("lacks", as_list(common.unsupported));
  const std::optional<SubgroupSizes>& sizes = info.subgroup_sizes;
  const char* no_sizes = info.has(feature::subgroups) ? unknown : "none";
  print_row("subgroup sizes", sizes ? weft::format("{} to {}", sizes->min, sizes->max) : no_sizes);
  Names tiles;
  for (const MatrixTile& tile : info.matrix_tiles) {
    tiles.push_back(
        weft::format("{}x{}x{} {} to {}", tile.m, tile.n, tile.k, tile.input, tile.accumulator));
  }
  print_row("matrix tiles", as_list(tiles));
}

void print_details(const Inspection& seen) {
  const DeviceInfo& info = seen.info;
  print(weft::format("{}: {}\n", info.id, info.name));
  if (seen.error) print_row("does not open", *seen.error);
  print_identity(info);
  if (seen.memory) print_row("free memory", as_bytes(seen.memory->free));
  print_features(info);
  if (seen.compatibility) print_row("wanted", seen.compatibility->summary);
  print("  limits\n");
  for (const std::string& name : limit_names()) {
    print(weft::format("    {:<48} {}\n", name, as_count(info.limit(name))));
  }
  if (!info.api_features.empty()) print("  API features\n");
  for (const std::string& name : info.api_features) print(weft::format("    {}\n", name));
}

void print_summary(const Inspection& seen) {
  const DeviceInfo& info = seen.info;
  print(weft::format("{:<9} {:<14} {:>9}  {} ({}, driver {})\n", info.id, to_string(info.kind),
                     as_bytes(info.memory_bytes), info.name, as_text(info.api),
                     as_text(info.driver)));
  if (seen.compatibility) print(weft::format("  {}\n", seen.compatibility->summary));
}

}  // namespace

JsonObject describe_device(const Device& device) {
  return to_json(Inspection{device.info(), device.memory()});
}

void print_device_details(const Device& device) { print_details({device.info(), device.memory()}); }

int run_devices(const DevicesArguments& arguments) {
  const DeviceList list =
      arguments.device ? DeviceList{.devices = {find_device(*arguments.device)}} : list_devices();
  if (arguments.json) {
    std::vector<JsonObject> devices;
    devices.reserve(list.devices.size());
    for (const DeviceInfo& info : list.devices)
      devices.push_back(to_json(inspect(info, arguments)));
    print(JsonObject().add("devices", devices).add("notes", list.notes));
    return 0;
  }
  const auto print_device = arguments.detailed() ? print_details : print_summary;
  for (const DeviceInfo& info : list.devices) print_device(inspect(info, arguments));
  for (const std::string& note : list.notes) print(weft::format("note: {}\n", note));
  return 0;
}

}  // namespace weft::cli
