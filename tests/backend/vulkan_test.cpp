#include <algorithm>

#include "backend/harness.h"
#include "backend/registry.h"
#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/device.h"
#include "backend/vulkan/disk_cache.h"
#include "core/os.h"
#include "io/scratch.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

using namespace lang;
using namespace vulkan;
namespace fs = std::filesystem;

TEST_CASE("vulkan: adapters rank by kind, then by memory") {
  const auto adapter = [](const char* name, DeviceKind kind, uint64_t bytes) {
    return Adapter{.info = {.name = name, .kind = kind, .memory_bytes = bytes}};
  };
  std::vector adapters{
      adapter("e", DeviceKind::software_gpu, 99), adapter("d", DeviceKind::virtual_gpu, 50),
      adapter("b", DeviceKind::discrete_gpu, 8), adapter("c", DeviceKind::integrated_gpu, 64),
      adapter("a", DeviceKind::discrete_gpu, 24)};
  rank(adapters);
  std::string order;
  for (const Adapter& ranked : adapters) order += ranked.info.name;
  CHECK(order == "abcde");
  CHECK(adapters[3].info.id == "vulkan:3");
  CHECK(Registry(builtin_backends()).find("vulkan").id == "vulkan:0");
}

/// A card with subgroups of 8 to 64 that offers two matrix instructions.
Report report_with_matrices() {
  Report report;
  report.properties_1_1.subgroupSupportedOperations = ~0U;
  report.subgroup_control = {.subgroupSizeControl = VK_TRUE, .computeFullSubgroups = VK_TRUE};
  report.subgroup_sizes = {.minSubgroupSize = 8,
                           .maxSubgroupSize = 64,
                           .requiredSubgroupSizeStages = VK_SHADER_STAGE_COMPUTE_BIT};
  report.features_1_2 = {.shaderFloat16 = VK_TRUE,
                         .vulkanMemoryModel = VK_TRUE,
                         .vulkanMemoryModelDeviceScope = VK_TRUE};
  constexpr auto half = VK_COMPONENT_TYPE_FLOAT16_KHR;
  for (const auto sum : {half, VK_COMPONENT_TYPE_FLOAT32_KHR}) {
    report.matrices.push_back(
        {{}, nullptr, 16, 8, 16, half, half, sum, sum, VK_FALSE, VK_SCOPE_SUBGROUP_KHR});
  }
  return report;
}

TEST_CASE("vulkan: tiles are offered where they sum in f32 and are known to pay") {
  Report report = report_with_matrices();
  bool offered = true;
  SUBCASE("any vendor") {}
  SUBCASE("AMD's own driver") {
    report.properties_1_2.driverID = VK_DRIVER_ID_AMD_PROPRIETARY;
    SUBCASE("before RDNA3") { offered = false; }
    SUBCASE("RDNA3") {
      report.dot_products.integerDotProduct4x8BitPackedMixedSignednessAccelerated = VK_TRUE;
    }
  }
  SUBCASE("Intel") {
    report.properties.vendorID = 0x8086;
    SUBCASE("before Xe2") { offered = false; }
    SUBCASE("Xe2") { report.subgroup_sizes.minSubgroupSize = 16; }
  }
  SUBCASE("a subgroup size that cannot be fixed") {
    report.subgroup_sizes.requiredSubgroupSizeStages = 0;
    CHECK(capabilities_of(report).features.subgroup_size == 0);
    offered = false;
  }
  CHECK(capabilities_of(report).features.tiles ==
        std::vector<TileShape>(offered, {f16, 16, 8, 16}));
}

// The table of kernels leaves out what a device lacks, so this keeps it from shrinking unseen.
TEST_CASE("vulkan: lavapipe and NVIDIA's driver get every fast path") {
  const std::vector<Adapter> adapters = find_adapters().adapters;
  REQUIRE_FALSE(adapters.empty());
  for (const Adapter& adapter : adapters) {
    const VkDriverId driver = adapter.report.properties_1_2.driverID;
    if (driver != VK_DRIVER_ID_MESA_LLVMPIPE && driver != VK_DRIVER_ID_NVIDIA_PROPRIETARY) continue;
    const Features& features = adapter.capabilities.features;
    CHECK(features.subgroup_size > 0);
    CHECK(features.narrow_storage);
    CHECK(features.half_packing == (adapter.report.features_1_2.shaderFloat16 == VK_TRUE));
    CHECK(features.tiles.empty() == adapter.report.matrices.empty());
  }
}

TEST_CASE("vulkan: accesses and dispatches that do not fit are refused") {
  const Target gpu = vulkan_targets().at(0);
  const auto buffer = gpu.zeros<uint32_t>(4);
  CHECK_THROWS_AS(gpu.device->read(*buffer, 13, 4), ValueError);
  CHECK_THROWS_AS(gpu.device->write(*buffer, UINT64_MAX, std::array<std::byte, 2>{}), ValueError);
  const Body body = [] { Span::buffer(0, u32).store(0, 1); };
  CHECK_THROWS_AS(gpu.run(1, {1, 1, 1}, {}, body), ValueError);
  CHECK_THROWS_AS(gpu.run(1, {1, UINT32_MAX, 1}, {buffer}, body), ValueError);
  gpu.run(1, {1, 0, 1}, {buffer}, body);
  CHECK(gpu.download<uint32_t>(buffer)[0] == 0);
}

TEST_CASE("vulkan: kernels compiled together keep their order") {
  const Target gpu = vulkan_targets().at(0);
  std::vector<Traced> traced(6);
  std::vector<const Kernel*> kernels;
  for (uint32_t i = 0; i < traced.size(); ++i) {
    traced[i] = trace("store", gpu.features(), 1, [&] { Span::buffer(0, u32).store(0, i); });
    kernels.push_back(&traced[i].kernel);
  }
  const auto programs = gpu.device->compile(kernels);
  const auto out = gpu.zeros<uint32_t>(1);
  for (uint32_t i = 0; i < programs.size(); ++i) {
    gpu.device->submit(std::array{Dispatch{programs[i].get(), {1, 1, 1}, std::array{out.get()}}});
    CHECK(gpu.download<uint32_t>(out)[0] == i);
  }
}

TEST_CASE("vulkan: under WEFT_VALIDATE, an invalid module is an error" *
          doctest::skip(os::environment("WEFT_VALIDATE").value_or("0") == "0")) {
  const Target gpu = vulkan_targets().at(0);
  Kernel kernel = trace("wrong", gpu.features(), 1, [] {
                    Span::buffer(0, u32).store(0, constant(Type::u32, 77));
                  }).kernel;
  std::ranges::find(kernel.code, 77U, &Instruction::literal)->type = Type::f32;
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK_THROWS_WITH_AS(gpu.device->compile(std::array{&std::as_const(kernel)}),
                         doctest::Contains("spirv-val"), DeviceError);
  }
  CHECK_NOTHROW(gpu.device->synchronize());
}

TEST_CASE("vulkan: a static may hold a device, with work in flight, until exit") {
  static std::shared_ptr<Buffer> held;
  const Target gpu = vulkan_targets().at(0);
  held = gpu.zeros<uint32_t>(1);
  gpu.run(64, {64, 1, 1}, {held}, [] { Span::buffer(0, u32).atomic(Atomic::add, 0, 1); });
  CHECK(gpu.device->memory().used > 0);
}

TEST_CASE("vulkan: the disk cache gives back what it was given, or nothing") {
  const Scratch scratch;
  const fs::path folder = scratch.path() / "new" / "cache";
  const std::vector<std::byte> payload(1000, std::byte{42});
  DiskCache(folder).store(1, payload);
  CHECK(DiskCache(folder).load(1) == payload);
  CHECK(DiskCache(folder).load(2).empty());

  const fs::path file = fs::directory_iterator(folder)->path();
  uint64_t max_bytes = 2000;
  SUBCASE("cut short") { fs::resize_file(file, 500); }
  SUBCASE("cut within its header") { fs::resize_file(file, 5); }
  SUBCASE("overwritten") { os::write_file_atomically(file, payload); }
  SUBCASE("over its size") { max_bytes = 100; }
  SUBCASE("not a folder") {
    fs::remove_all(folder);
    os::write_file_atomically(folder, payload);
    DiskCache(folder).store(1, payload);
  }
  CHECK(DiskCache(folder, max_bytes).load(1).empty());
}

}  // namespace
}  // namespace weft::backend::testing
