#pragma once

// The devices that tests run on. `WEFT_TEST_DEVICES`, a comma list of names, narrows them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/device.h"

namespace weft::testing {

/// How much work a device gets through, from the least to the most.
enum class Speed : uint8_t { simulated, software, native };

struct TestDevice {
  std::string name;
  Device device;
  Speed speed = Speed::native;
  /// It differs from "sim32" in its subgroup width, so only kernels that use subgroups need it.
  bool width_variant = false;
};

/// Opens a device, once for the process. A name is what `Device::open` takes, or a simulated GPU,
/// which runs the GPU's kernels in a checking interpreter:
///   sim32           like an NVIDIA card, with matrix tiles of a known layout
///   sim4 to sim128  the other subgroup widths; sim64 has f16 tiles
///   sim0            WebGPU's default limits, and 16 groups along a grid axis
/// `WEFT_LIMITS` applies to these too. A device that is missing throws, and so fails the test.
const TestDevice& test_device(std::string_view name);

/// The names in `WEFT_TEST_DEVICES`; by default "cpu", "vulkan", "webgpu" and every simulated GPU.
std::vector<std::string> test_device_names();

/// Those devices, without the width variants unless they are asked for.
std::vector<TestDevice> test_devices(bool with_width_variants = false);

}  // namespace weft::testing
