#include "backend/limits.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "weft/device_info.h"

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

}  // namespace weft::backend
