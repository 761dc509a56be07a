#include "backend/webgpu/native/report.h"

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "core/format.h"

namespace weft::backend::webgpu::native {
namespace {

struct Feature {
  int code;
  const char* api_name;
  /// Set for those that Weft asks for. WGSL has no 64-bit types, so wgpu's own are not among them.
  const char* name = nullptr;
};

constexpr auto known_features = std::to_array<Feature>({
    {WGPUFeatureName_DepthClipControl, "depth-clip-control"},
    {WGPUFeatureName_Depth32FloatStencil8, "depth32float-stencil8"},
    {WGPUFeatureName_TimestampQuery, "timestamp-query", feature::timestamps},
    {WGPUFeatureName_TextureCompressionBC, "texture-compression-bc"},
    {WGPUFeatureName_TextureCompressionBCSliced3D, "texture-compression-bc-sliced-3d"},
    {WGPUFeatureName_TextureCompressionETC2, "texture-compression-etc2"},
    {WGPUFeatureName_TextureCompressionASTC, "texture-compression-astc"},
    {WGPUFeatureName_TextureCompressionASTCSliced3D, "texture-compression-astc-sliced-3d"},
    {WGPUFeatureName_IndirectFirstInstance, "indirect-first-instance"},
    {WGPUFeatureName_ShaderF16, "shader-f16", feature::f16},
    {WGPUFeatureName_RG11B10UfloatRenderable, "rg11b10ufloat-renderable"},
    {WGPUFeatureName_BGRA8UnormStorage, "bgra8unorm-storage"},
    {WGPUFeatureName_Float32Filterable, "float32-filterable"},
    {WGPUFeatureName_Float32Blendable, "float32-blendable"},
    {WGPUFeatureName_ClipDistances, "clip-distances"},
    {WGPUFeatureName_DualSourceBlending, "dual-source-blending"},
    {WGPUNativeFeature_PushConstants, "push-constants"},
    {WGPUNativeFeature_TextureAdapterSpecificFormatFeatures,
     "texture-adapter-specific-format-features"},
    {WGPUNativeFeature_MultiDrawIndirectCount, "multi-draw-indirect-count"},
    {WGPUNativeFeature_VertexWritableStorage, "vertex-writable-storage"},
    {WGPUNativeFeature_TextureBindingArray, "texture-binding-array"},
    {WGPUNativeFeature_SampledTextureAndStorageBufferArrayNonUniformIndexing,
     "sampled-texture-and-storage-buffer-array-non-uniform-indexing"},
    {WGPUNativeFeature_PipelineStatisticsQuery, "pipeline-statistics-query"},
    {WGPUNativeFeature_StorageResourceBindingArray, "storage-resource-binding-array"},
    {WGPUNativeFeature_PartiallyBoundBindingArray, "partially-bound-binding-array"},
    {WGPUNativeFeature_TextureFormat16bitNorm, "texture-format-16bit-norm"},
    {WGPUNativeFeature_TextureCompressionAstcHdr, "texture-compression-astc-hdr"},
    {WGPUNativeFeature_MappablePrimaryBuffers, "mappable-primary-buffers"},
    {WGPUNativeFeature_BufferBindingArray, "buffer-binding-array"},
    {WGPUNativeFeature_UniformBufferAndStorageTextureArrayNonUniformIndexing,
     "uniform-buffer-and-storage-texture-array-non-uniform-indexing"},
    {WGPUNativeFeature_PolygonModeLine, "polygon-mode-line"},
    {WGPUNativeFeature_PolygonModePoint, "polygon-mode-point"},
    {WGPUNativeFeature_ConservativeRasterization, "conservative-rasterization"},
    {WGPUNativeFeature_SpirvShaderPassthrough, "spirv-shader-passthrough"},
    {WGPUNativeFeature_VertexAttribute64bit, "vertex-attribute-64bit"},
    {WGPUNativeFeature_TextureFormatNv12, "texture-format-nv12"},
    {WGPUNativeFeature_RayQuery, "ray-query"},
    {WGPUNativeFeature_ShaderF64, "shader-f64"},
    {WGPUNativeFeature_ShaderI16, "shader-i16"},
    {WGPUNativeFeature_ShaderPrimitiveIndex, "shader-primitive-index"},
    {WGPUNativeFeature_ShaderEarlyDepthTest, "shader-early-depth-test"},
    {WGPUNativeFeature_Subgroup, "subgroup", feature::subgroups},
    {WGPUNativeFeature_SubgroupVertex, "subgroup-vertex"},
    {WGPUNativeFeature_SubgroupBarrier, "subgroup-barrier"},
    {WGPUNativeFeature_TimestampQueryInsideEncoders, "timestamp-query-inside-encoders"},
    {WGPUNativeFeature_TimestampQueryInsidePasses, "timestamp-query-inside-passes"},
    {WGPUNativeFeature_ShaderInt64, "shader-int64"},
});

template <class Visit>
void for_each_limit(WGPULimits& limits, const Visit& visit) {
  visit(limit::max_buffer_size, limits.maxBufferSize);
  visit(limit::max_storage_buffer_binding_size, limits.maxStorageBufferBindingSize);
  visit(limit::max_uniform_buffer_binding_size, limits.maxUniformBufferBindingSize);
  visit(limit::min_storage_buffer_offset_alignment, limits.minStorageBufferOffsetAlignment);
  visit(limit::min_uniform_buffer_offset_alignment, limits.minUniformBufferOffsetAlignment);
  visit(limit::max_bind_groups, limits.maxBindGroups);
  visit(limit::max_bindings_per_bind_group, limits.maxBindingsPerBindGroup);
  visit(limit::max_storage_buffers_per_shader_stage, limits.maxStorageBuffersPerShaderStage);
  visit(limit::max_uniform_buffers_per_shader_stage, limits.maxUniformBuffersPerShaderStage);
  visit(limit::max_dynamic_storage_buffers_per_pipeline_layout,
        limits.maxDynamicStorageBuffersPerPipelineLayout);
  visit(limit::max_dynamic_uniform_buffers_per_pipeline_layout,
        limits.maxDynamicUniformBuffersPerPipelineLayout);
  visit(limit::max_sampled_textures_per_shader_stage, limits.maxSampledTexturesPerShaderStage);
  visit(limit::max_storage_textures_per_shader_stage, limits.maxStorageTexturesPerShaderStage);
  visit(limit::max_samplers_per_shader_stage, limits.maxSamplersPerShaderStage);
  visit(limit::max_compute_invocations_per_workgroup, limits.maxComputeInvocationsPerWorkgroup);
  visit(limit::max_compute_workgroup_size_x, limits.maxComputeWorkgroupSizeX);
  visit(limit::max_compute_workgroup_size_y, limits.maxComputeWorkgroupSizeY);
  visit(limit::max_compute_workgroup_size_z, limits.maxComputeWorkgroupSizeZ);
  visit(limit::max_compute_workgroup_storage_size, limits.maxComputeWorkgroupStorageSize);
  visit(limit::max_compute_workgroups_per_dimension, limits.maxComputeWorkgroupsPerDimension);
  visit(limit::max_texture_dimension_1d, limits.maxTextureDimension1D);
  visit(limit::max_texture_dimension_2d, limits.maxTextureDimension2D);
  visit(limit::max_texture_dimension_3d, limits.maxTextureDimension3D);
  visit(limit::max_texture_array_layers, limits.maxTextureArrayLayers);
}

DeviceKind kind_of(WGPUAdapterType type) {
  switch (type) {
    case WGPUAdapterType_DiscreteGPU: return DeviceKind::discrete_gpu;
    case WGPUAdapterType_IntegratedGPU: return DeviceKind::integrated_gpu;
    case WGPUAdapterType_CPU: return DeviceKind::software_gpu;
    default: return DeviceKind::unknown_gpu;
  }
}

const char* api_name(WGPUBackendType type) {
  switch (type) {
    case WGPUBackendType_Vulkan: return "Vulkan";
    case WGPUBackendType_Metal: return "Metal";
    case WGPUBackendType_D3D12: return "Direct3D 12";
    default: return "";
  }
}

std::optional<uint32_t> unless_zero(uint32_t id) {
  return id == 0 ? std::nullopt : std::optional(id);
}

DeviceInfo identify(const Api& api, WGPUAdapter adapter) {
  WGPUAdapterInfo raw{.adapterType = WGPUAdapterType_Unknown};
  api.wgpuAdapterGetInfo(adapter, &raw);
  // wgpu-native puts the driver's name in `vendor`, and its version in `description`.
  std::string driver(from_wgpu(raw.vendor));
  if (!driver.empty() && raw.description.length > 0) driver += ' ';
  driver += from_wgpu(raw.description);
  DeviceInfo info{.name = std::string(from_wgpu(raw.device)),
                  .kind = kind_of(raw.adapterType),
                  .driver = std::move(driver),
                  .backend = "webgpu",
                  .vendor_id = unless_zero(raw.vendorID),
                  .api = api_name(raw.backendType)};
  if (info.vendor_id) info.device_id = raw.deviceID;
  api.wgpuAdapterInfoFreeMembers(raw);
  return info;
}

void add_feature(DeviceInfo& info, int code) {
  const auto known = std::ranges::find(known_features, code, &Feature::code);
  if (known == known_features.end()) {
    info.api_features.insert(weft::format("feature-{:#x}", code));
    return;
  }
  info.api_features.emplace(known->api_name);
  if (known->name != nullptr) info.features.emplace(known->name);
}

}  // namespace

DeviceInfo describe(const Api& api, WGPUAdapter adapter, WGPUDevice device) {
  WGPULimits limits{};
  WGPUSupportedFeatures features{};
  if (device != nullptr) {
    api.wgpuDeviceGetLimits(device, &limits);
    api.wgpuDeviceGetFeatures(device, &features);
  } else {
    api.wgpuAdapterGetLimits(adapter, &limits);
    api.wgpuAdapterGetFeatures(adapter, &features);
  }
  DeviceInfo info = identify(api, adapter);
  for_each_limit(limits, [&](const char* name, uint64_t value) { info.limits[name] = value; });
  for (const int code : std::span(features.features, features.featureCount))
    add_feature(info, code);
  api.wgpuSupportedFeaturesFreeMembers(features);
  return info;
}

std::vector<WGPUFeatureName> features_to_request(const DeviceInfo& info) {
  std::vector<WGPUFeatureName> features;
  for (const Feature& feature : known_features) {
    if (feature.name != nullptr && info.has(feature.name)) {
      features.push_back(static_cast<WGPUFeatureName>(feature.code));
    }
  }
  return features;
}

WGPULimits limits_to_request(const Api& api, WGPUAdapter adapter, const DeviceInfo& info) {
  WGPULimits limits{};
  api.wgpuAdapterGetLimits(adapter, &limits);
  for_each_limit(limits, [&]<class T>(const char* name, T& value) {
    value = static_cast<T>(info.limits.at(name));
  });
  return limits;
}

}  // namespace weft::backend::webgpu::native
