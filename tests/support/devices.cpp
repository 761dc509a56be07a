#include "support/devices.h"

#include <map>
#include <optional>
#include <sstream>

#include "backend/cpu/device.h"
#include "backend/restrictions.h"
#include "core/os.h"
#include "ops/internals.h"
#include "plan/engine.h"

namespace weft::testing {
namespace {

lang::Features desktop_features(uint32_t subgroup_size, std::vector<lang::TileShape> tiles = {}) {
  return {.max_threads = 1024,
          .max_shared_bytes = 48 * 1024,
          .max_buffers = 28,
          .subgroup_size = subgroup_size,
          .narrow_storage = true,
          .half_packing = true,
          .int64 = true,
          .float64 = true,
          .tiles = std::move(tiles)};
}

std::optional<lang::Features> simulated_features(std::string_view name) {
  // So few groups that ordinary cases have their grids folded.
  if (name == "sim0") return lang::Features{.max_threads = 256, .max_groups = 16};
  if (name == "sim4") return desktop_features(4);
  if (name == "sim8") return desktop_features(8);
  if (name == "sim16") return desktop_features(16);
  if (name == "sim32") {
    lang::Features features =
        desktop_features(32, {{f16, 16, 16, 16}, {bf16, 16, 16, 16}, {i8, 16, 16, 32}});
    features.quad_tiles = true;
    return features;
  }
  if (name == "sim64") return desktop_features(64, {{f16, 16, 16, 16}});
  if (name == "sim128") return desktop_features(128);
  return {};
}

TestDevice open_test_device(const std::string& name) {
  if (const auto features = simulated_features(name)) {
    backend::Capabilities held{.features = *features, .max_buffer_bytes = UINT32_MAX};
    backend::Restrictions(backend::requested_restrictions()).apply(held);
    const Device device =
        Internals::adopt(backend::cpu::open_simulated_gpu(held.features, 4, held.max_buffer_bytes));
    plan::Options options = Internals::engine(device).options();
    options.unrolls_everywhere = name == "sim32";
    Internals::engine(device).set_options(options);
    return {name, device, Speed::simulated, name != "sim32" && name != "sim0"};
  }
  const Device device = Device::open(name);
  const bool software = device.info().kind == DeviceKind::software_gpu;
  return {name, device, software ? Speed::software : Speed::native};
}

}  // namespace

const TestDevice& test_device(std::string_view name) {
  static std::map<std::string, TestDevice> opened;
  const std::string key(name);
  if (!opened.contains(key)) opened.emplace(key, open_test_device(key));
  return opened.at(key);
}

std::vector<std::string> test_device_names() {
  std::istringstream list(
      os::environment("WEFT_TEST_DEVICES")
          .value_or("cpu,vulkan,webgpu,sim32,sim0,sim4,sim8,sim16,sim64,sim128"));
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

std::vector<TestDevice> test_devices(bool with_width_variants) {
  std::vector<TestDevice> devices;
  for (const std::string& name : test_device_names()) {
    const TestDevice& device = test_device(name);
    if (with_width_variants || !device.width_variant) devices.push_back(device);
  }
  return devices;
}

}  // namespace weft::testing
