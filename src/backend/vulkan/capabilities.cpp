#include "backend/vulkan/capabilities.h"

#include <algorithm>
#include <array>
#include <optional>

#include "backend/pool.h"

namespace weft::backend::vulkan {
namespace {

constexpr uint32_t intel = 0x8086;
constexpr uint32_t nvidia = 0x10de;

/// Their addresses take 224 of the 256 bytes of push constants that most GPUs have.
constexpr uint32_t max_buffers = 28;

/// 0 unless every subgroup of a pipeline can be made full and of one size.
uint32_t subgroup_size(const Report& report) {
  if (!has_subgroup_operations(report) || !report.subgroup_control.computeFullSubgroups) return 0;
  const uint32_t least = report.subgroup_sizes.minSubgroupSize;
  const uint32_t most = report.subgroup_sizes.maxSubgroupSize;
  if (least == most) return least;
  if (!can_choose_subgroup_size(report)) return 0;
  // Intel's threads have few registers at 32 lanes, and its matrix units are fed by 16.
  return std::clamp(report.properties.vendorID == intel ? 16U : 32U, least, most);
}

using lang::spirv::FloatControls;
/// Of 16, 32 and 64 bits.
using AllFloatControls = std::array<FloatControls, 3>;

/// Widths that a device cannot set apart must all have a mode, or none may. One that it cannot
/// compute in occurs in no module.
void make_alike(AllFloatControls& widths, bool FloatControls::* mode,
                VkShaderFloatControlsIndependence independence, const Report& report) {
  if (independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL) return;
  auto& [half, single, wide] = widths;
  const bool binds_single = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  if ((half.*mode || !report.features_1_2.shaderFloat16) && (single.*mode || !binds_single) &&
      (wide.*mode || !report.features.shaderFloat64)) {
    return;
  }
  half.*mode = wide.*mode = false;
  if (binds_single) single.*mode = false;
}

AllFloatControls float_controls_of(const Report& report) {
  const auto controls = [](uint32_t bits, VkBool32 special, VkBool32 subnormals, VkBool32 even) {
    return FloatControls{bits, special == VK_TRUE, subnormals == VK_TRUE, even == VK_TRUE};
  };
  const VkPhysicalDeviceVulkan12Properties& floats = report.properties_1_2;
  AllFloatControls widths{
      controls(16, floats.shaderSignedZeroInfNanPreserveFloat16, floats.shaderDenormPreserveFloat16,
               floats.shaderRoundingModeRTEFloat16),
      controls(32, floats.shaderSignedZeroInfNanPreserveFloat32, floats.shaderDenormPreserveFloat32,
               floats.shaderRoundingModeRTEFloat32),
      controls(64, floats.shaderSignedZeroInfNanPreserveFloat64, floats.shaderDenormPreserveFloat64,
               floats.shaderRoundingModeRTEFloat64)};
  make_alike(widths, &FloatControls::keeps_subnormals, floats.denormBehaviorIndependence, report);
  make_alike(widths, &FloatControls::rounds_to_even, floats.roundingModeIndependence, report);
  return widths;
}

bool packs_halves_exactly(const Report& report) {
  const FloatControls half = float_controls_of(report).front();
  // These two convert subnormals exactly even where they promise nothing about arithmetic on them.
  const bool keeps_subnormals = half.keeps_subnormals || report.properties.vendorID == nvidia ||
                                report.properties_1_2.driverID == VK_DRIVER_ID_MESA_LLVMPIPE;
  return report.features_1_2.shaderFloat16 && half.rounds_to_even && half.keeps_special_values &&
         keeps_subnormals;
}

bool has_fast_matrix_units(const Report& report) {
  const VkDriverId driver = report.properties_1_2.driverID;
  if (driver == VK_DRIVER_ID_AMD_PROPRIETARY || driver == VK_DRIVER_ID_AMD_OPEN_SOURCE) {
    // They offer matrices on every card. The units came with RDNA3, as did this instruction.
    return report.dot_products.integerDotProduct4x8BitPackedMixedSignednessAccelerated;
  }
  // Intel's pay from Xe2 on, the first without subgroups of 8.
  return report.properties.vendorID != intel || report.subgroup_sizes.minSubgroupSize >= 16;
}

std::optional<DType> tile_input(const Report& report,
                                const VkCooperativeMatrixPropertiesKHR& tile) {
  if (!is_plain(tile)) return std::nullopt;
  const auto maps = [&](VkComponentTypeKHR input, VkComponentTypeKHR sum) {
    return tile.AType == input && tile.CType == sum;
  };
  if (maps(VK_COMPONENT_TYPE_FLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR) &&
      report.features_1_2.shaderFloat16) {
    return f16;
  }
  if (maps(VK_COMPONENT_TYPE_BFLOAT16_KHR, VK_COMPONENT_TYPE_FLOAT32_KHR) &&
      report.bfloat16.shaderBFloat16Type && report.bfloat16.shaderBFloat16CooperativeMatrix) {
    return bf16;
  }
  if (maps(VK_COMPONENT_TYPE_SINT8_KHR, VK_COMPONENT_TYPE_SINT32_KHR) &&
      report.features_1_2.shaderInt8) {
    return i8;
  }
  return std::nullopt;
}

/// The largest first.
std::vector<lang::TileShape> tiles(const Report& report) {
  std::vector<lang::TileShape> shapes;
  if (!has_memory_model(report) || subgroup_size(report) == 0 || !has_fast_matrix_units(report))
    return {};
  for (const VkCooperativeMatrixPropertiesKHR& tile : report.matrices) {
    if (const auto input = tile_input(report, tile)) {
      shapes.push_back({*input, tile.MSize, tile.NSize, tile.KSize});
    }
  }
  std::ranges::stable_sort(shapes, std::greater(), [](const lang::TileShape& shape) {
    return shape.m * shape.n * shape.k;
  });
  return shapes;
}

uint32_t max_threads(const Report& report) {
  const VkPhysicalDeviceLimits& limits = report.properties.limits;
  const uint32_t threads =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  const uint64_t in_subgroups =
      uint64_t{subgroup_size(report)} * report.subgroup_sizes.maxComputeWorkgroupSubgroups;
  return in_subgroups == 0 ? threads
                           : static_cast<uint32_t>(std::min<uint64_t>(threads, in_subgroups));
}

uint64_t max_buffer_bytes(const Report& report) {
  // Drivers may compute the offset of an element in 32 bits, even from a 64-bit address.
  return size_class_below(std::min<uint64_t>(UINT32_MAX, largest_buffer(report)));
}

}  // namespace

uint32_t compute_units(const Report& report) {
  return std::max({report.nvidia_cores.shaderSMCount, report.amd_cores.activeComputeUnitCount,
                   report.arm_cores.shaderCoreCount});
}

uint64_t largest_buffer(const Report& report) {
  const uint64_t allocation = report.properties_1_1.maxMemoryAllocationSize;
  const uint64_t buffer = report.maintenance4.maxBufferSize;
  return buffer == 0 ? allocation : std::min(allocation, buffer);
}

bool is_plain(const VkCooperativeMatrixPropertiesKHR& tile) {
  return tile.scope == VK_SCOPE_SUBGROUP_KHR && !tile.saturatingAccumulation &&
         tile.AType == tile.BType && tile.CType == tile.ResultType;
}

bool has_memory_model(const Report& report) {
  return report.features_1_2.vulkanMemoryModel && report.features_1_2.vulkanMemoryModelDeviceScope;
}

bool has_subgroup_operations(const Report& report) {
  constexpr VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT |
                                            VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                            VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  return (report.properties_1_1.subgroupSupportedOperations & needed) == needed;
}

bool can_choose_subgroup_size(const Report& report) {
  return report.subgroup_control.subgroupSizeControl &&
         (report.subgroup_sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
}

Capabilities capabilities_of(const Report& report) {
  const VkPhysicalDeviceLimits& limits = report.properties.limits;
  const lang::Features features{.max_threads = max_threads(report),
                                .max_shared_bytes = limits.maxComputeSharedMemorySize,
                                .max_groups = std::ranges::min(limits.maxComputeWorkGroupCount),
                                .max_buffers = max_buffers,
                                .subgroup_size = subgroup_size(report),
                                .narrow_storage = report.features_1_1.storageBuffer16BitAccess &&
                                                  report.features.shaderInt16 &&
                                                  report.features_1_2.storageBuffer8BitAccess &&
                                                  report.features_1_2.shaderInt8,
                                .half_packing = packs_halves_exactly(report),
                                // NVIDIA's driver miscompiles its own in several ways.
                                .int64 = false,
                                .float64 = report.features.shaderFloat64 == VK_TRUE,
                                .tiles = tiles(report)};
  return {.features = features,
          .max_buffer_bytes = max_buffer_bytes(report),
          .compute_units = compute_units(report)};
}

lang::spirv::Target target_of(const Report& report) {
  const auto controls = float_controls_of(report);
  return {.push_words = std::min(report.properties.limits.maxPushConstantsSize, 256U) / 4,
          .float_controls = {controls.begin(), controls.end()}};
}

}  // namespace weft::backend::vulkan
