#include "backend/vulkan/description.h"

#include <algorithm>

#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/feature_names.h"
#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

DeviceKind kind_of(VkPhysicalDeviceType type) {
  switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return DeviceKind::discrete_gpu;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return DeviceKind::integrated_gpu;
    case VK_PHYSICAL_DEVICE_TYPE_CPU: return DeviceKind::software_gpu;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return DeviceKind::virtual_gpu;
    default: return DeviceKind::unknown_gpu;
  }
}

/// Who holds the id with PCI-SIG or Khronos.
std::string vendor_of(uint32_t id) {
  switch (id) {
    case 0x1002: return "AMD";
    case 0x1010: return "Imagination";
    case 0x106b: return "Apple";
    case 0x10de: return "NVIDIA";
    case 0x13b5: return "Arm";
    case 0x1414: return "Microsoft";
    case 0x14e4: return "Broadcom";
    case 0x1ae0: return "Google";
    case 0x5143: return "Qualcomm";
    case 0x8086: return "Intel";
    case VK_VENDOR_ID_MESA: return "Mesa";
    default: return {};
  }
}

std::optional<DType> dtype_of(VkComponentTypeKHR type) {
  switch (type) {
    case VK_COMPONENT_TYPE_FLOAT16_KHR: return f16;
    case VK_COMPONENT_TYPE_BFLOAT16_KHR: return bf16;
    case VK_COMPONENT_TYPE_FLOAT32_KHR: return f32;
    case VK_COMPONENT_TYPE_FLOAT64_KHR: return f64;
    case VK_COMPONENT_TYPE_SINT8_KHR: return i8;
    case VK_COMPONENT_TYPE_SINT32_KHR: return i32;
    case VK_COMPONENT_TYPE_UINT8_KHR: return u8;
    case VK_COMPONENT_TYPE_UINT32_KHR: return u32;
    default: return std::nullopt;
  }
}

/// Those that have one input type and one type of sum, both of which arrays have too.
std::vector<MatrixTile> tiles_of(const Report& report) {
  std::vector<MatrixTile> tiles;
  for (const VkCooperativeMatrixPropertiesKHR& tile : report.matrices) {
    const auto input = dtype_of(tile.AType);
    const auto sum = dtype_of(tile.CType);
    if (input && sum && is_plain(tile))
      tiles.push_back({*input, *sum, tile.MSize, tile.NSize, tile.KSize});
  }
  return tiles;
}

FeatureSet features_of(const Report& report, uint32_t queue_family, const DeviceInfo& info) {
  FeatureSet features;
  const auto add = [&](const char* name, bool present) {
    if (present) features.emplace(name);
  };
  add(feature::f16, report.features_1_2.shaderFloat16);
  add(feature::bf16, report.bfloat16.shaderBFloat16Type);
  add(feature::int8, report.features_1_2.shaderInt8);
  add(feature::f64, report.features.shaderFloat64);
  add(feature::i64, report.features.shaderInt64);
  add(feature::int8_dot_product,
      report.dot_products.integerDotProduct4x8BitPackedSignedAccelerated);
  add(feature::subgroups, has_subgroup_operations(report));
  add(feature::matrix_tiles, !info.matrix_tiles.empty());
  add(feature::timestamps, report.queue_families.at(queue_family).timestampValidBits > 0);
  add(feature::float_atomics, report.float_atomics.shaderBufferFloat32AtomicAdd);
  add(feature::i64_atomics, report.features_1_2.shaderBufferInt64Atomics);
  add(feature::unified_memory,
      info.kind == DeviceKind::integrated_gpu || info.kind == DeviceKind::software_gpu);
  return features;
}

Limits limits_of(const Report& report) {
  const VkPhysicalDeviceLimits& own = report.properties.limits;
  return {
      {limit::max_buffer_size, largest_buffer(report)},
      {limit::max_bindings_per_bind_group, report.properties_1_1.maxPerSetDescriptors},
      {limit::max_compute_workgroups_per_dimension, std::ranges::min(own.maxComputeWorkGroupCount)},
      {limit::max_storage_buffer_binding_size, own.maxStorageBufferRange},
      {limit::max_uniform_buffer_binding_size, own.maxUniformBufferRange},
      {limit::min_storage_buffer_offset_alignment, own.minStorageBufferOffsetAlignment},
      {limit::min_uniform_buffer_offset_alignment, own.minUniformBufferOffsetAlignment},
      {limit::max_push_constant_size, own.maxPushConstantsSize},
      {limit::max_bind_groups, own.maxBoundDescriptorSets},
      {limit::max_storage_buffers_per_shader_stage, own.maxPerStageDescriptorStorageBuffers},
      {limit::max_uniform_buffers_per_shader_stage, own.maxPerStageDescriptorUniformBuffers},
      {limit::max_dynamic_storage_buffers_per_pipeline_layout,
       own.maxDescriptorSetStorageBuffersDynamic},
      {limit::max_dynamic_uniform_buffers_per_pipeline_layout,
       own.maxDescriptorSetUniformBuffersDynamic},
      {limit::max_sampled_textures_per_shader_stage, own.maxPerStageDescriptorSampledImages},
      {limit::max_storage_textures_per_shader_stage, own.maxPerStageDescriptorStorageImages},
      {limit::max_samplers_per_shader_stage, own.maxPerStageDescriptorSamplers},
      {limit::max_compute_invocations_per_workgroup, own.maxComputeWorkGroupInvocations},
      {limit::max_compute_workgroup_size_x, own.maxComputeWorkGroupSize[0]},
      {limit::max_compute_workgroup_size_y, own.maxComputeWorkGroupSize[1]},
      {limit::max_compute_workgroup_size_z, own.maxComputeWorkGroupSize[2]},
      {limit::max_compute_workgroup_storage_size, own.maxComputeSharedMemorySize},
      {limit::max_texture_dimension_1d, own.maxImageDimension1D},
      {limit::max_texture_dimension_2d, own.maxImageDimension2D},
      {limit::max_texture_dimension_3d, own.maxImageDimension3D},
      {limit::max_texture_array_layers, own.maxImageArrayLayers}};
}

SubgroupSizes subgroup_sizes_of(const Report& report) {
  const VkPhysicalDeviceSubgroupSizeControlProperties& range = report.subgroup_sizes;
  const uint32_t usual = report.properties_1_1.subgroupSize;
  if (range.minSubgroupSize == 0) return {usual, usual};
  return {range.minSubgroupSize, range.maxSubgroupSize};
}

}  // namespace

DeviceInfo describe(const Report& report, uint32_t queue_family) {
  const VkPhysicalDeviceProperties& device = report.properties;
  DeviceInfo info{.name = device.deviceName,
                  .kind = kind_of(device.deviceType),
                  .driver = weft::format("{} {}", report.properties_1_2.driverName,
                                         report.properties_1_2.driverInfo),
                  .backend = "vulkan",
                  .vendor = vendor_of(device.vendorID),
                  .vendor_id = device.vendorID,
                  .device_id = device.deviceID,
                  .api = "Vulkan",
                  .api_version = weft::format("{}.{}.{}", VK_API_VERSION_MAJOR(device.apiVersion),
                                              VK_API_VERSION_MINOR(device.apiVersion),
                                              VK_API_VERSION_PATCH(device.apiVersion)),
                  .subgroup_sizes = subgroup_sizes_of(report),
                  .matrix_tiles = tiles_of(report),
                  .api_features = api_features(report),
                  .limits = limits_of(report)};
  if (const uint32_t units = compute_units(report); units > 0) info.compute_units = units;
  info.features = features_of(report, queue_family, info);
  return info;
}

}  // namespace weft::backend::vulkan
