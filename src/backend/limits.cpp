#include "backend/limits.h"

#include <algorithm>
#include <array>

#include "backend/backend.h"
#include "core/format.h"

namespace weft::backend {
namespace {

constexpr auto webgpu_defaults = std::to_array<Limit>({
    {limit::max_buffer_size, 256 << 20},
    {limit::max_storage_buffer_binding_size, 128 << 20},
    {limit::max_uniform_buffer_binding_size, 64 << 10},
    {limit::min_storage_buffer_offset_alignment, 256},
    {limit::min_uniform_buffer_offset_alignment, 256},
    {limit::max_push_constant_size, 0},
    {limit::max_bind_groups, 4},
    {limit::max_bindings_per_bind_group, 1000},
    {limit::max_storage_buffers_per_shader_stage, 8},
    {limit::max_uniform_buffers_per_shader_stage, 12},
    {limit::max_dynamic_storage_buffers_per_pipeline_layout, 4},
    {limit::max_dynamic_uniform_buffers_per_pipeline_layout, 8},
    {limit::max_sampled_textures_per_shader_stage, 16},
    {limit::max_storage_textures_per_shader_stage, 4},
    {limit::max_samplers_per_shader_stage, 16},
    {limit::max_compute_invocations_per_workgroup, 256},
    {limit::max_compute_workgroup_size_x, 256},
    {limit::max_compute_workgroup_size_y, 256},
    {limit::max_compute_workgroup_size_z, 64},
    {limit::max_compute_workgroup_storage_size, 16 << 10},
    {limit::max_compute_workgroups_per_dimension, 65535},
    {limit::max_texture_dimension_1d, 8192},
    {limit::max_texture_dimension_2d, 8192},
    {limit::max_texture_dimension_3d, 2048},
    {limit::max_texture_array_layers, 256},
});

/// `offered`, or WebGPU's default if that is weaker.
template <class T>
T held(std::string_view name, T offered) {
  const auto found = std::ranges::find(webgpu_defaults, name, &Limit::name);
  if (found == webgpu_defaults.end() || !limit_suffices(name, offered, found->value))
    return offered;
  return static_cast<T>(found->value);
}

}  // namespace

std::span<const Limit> portable_limits() { return webgpu_defaults; }

void check_limit_name(std::string_view name) {
  if (std::ranges::count(webgpu_defaults, name, &Limit::name) == 0) {
    fail<ValueError>("unknown limit '{}'. The limits are: {}.", name, join(limit_names()));
  }
}

bool limit_suffices(std::string_view name, uint64_t offered, uint64_t needed) {
  return name.starts_with("min_") ? offered <= needed : offered >= needed;
}

void hold_to_portable(DeviceInfo& info) {
  info.subgroup_sizes.reset();
  info.matrix_tiles.clear();
  info.features.clear();
  info.api_features.clear();
  for (auto& [name, value] : info.limits) value = held(name, value);
}

void hold_to_portable(Capabilities& capabilities) {
  const lang::Features& own = capabilities.features;
  capabilities.features = {
      .max_threads = held(limit::max_compute_invocations_per_workgroup, own.max_threads),
      .max_shared_bytes = held(limit::max_compute_workgroup_storage_size, own.max_shared_bytes),
      .max_groups = held(limit::max_compute_workgroups_per_dimension, own.max_groups),
      .max_buffers = held(limit::max_storage_buffers_per_shader_stage, own.max_buffers)};
  capabilities.max_buffer_bytes =
      held(limit::max_storage_buffer_binding_size, capabilities.max_buffer_bytes);
}

}  // namespace weft::backend
