#pragma once

// What a device says of itself. Every figure comes from the driver; what it does not say is an
// empty optional, an empty string or an absent entry.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weft/dtype.h"

namespace weft {

/// In the order that `Device::best` prefers them.
enum class DeviceKind : uint8_t {
  discrete_gpu,
  integrated_gpu,
  virtual_gpu,
  unknown_gpu,
  cpu,
  software_gpu
};

std::string_view to_string(DeviceKind kind);

/// What a device does natively through its API, with one meaning on every back end. Arrays of every
/// type but f64 work without any of these.
namespace feature {
inline constexpr const char* f16 = "f16";    ///< Arithmetic on 16-bit floats.
inline constexpr const char* bf16 = "bf16";  ///< The bfloat16 type in kernels.
inline constexpr const char* int8 = "int8";  ///< Arithmetic on 8-bit integers.
inline constexpr const char* f64 = "f64";    ///< Arithmetic on 64-bit floats.
inline constexpr const char* i64 = "i64";    ///< Arithmetic on 64-bit integers.
/// A hardware dot product of four packed 8-bit integers.
inline constexpr const char* int8_dot_product = "int8_dot_product";
/// Sums and shuffles among the threads of a subgroup.
inline constexpr const char* subgroups = "subgroups";
/// Matrix multiply instructions: see `DeviceInfo::matrix_tiles`.
inline constexpr const char* matrix_tiles = "matrix_tiles";
/// The device's own clock can time a dispatch.
inline constexpr const char* timestamps = "timestamps";
/// Atomic addition of f32 in buffers.
inline constexpr const char* float_atomics = "float_atomics";
/// Atomic operations on 64-bit integers in buffers.
inline constexpr const char* i64_atomics = "i64_atomics";
/// Buffers lie in the host's memory.
inline constexpr const char* unified_memory = "unified_memory";
}  // namespace feature

/// Limits, with one meaning on every back end. Sizes of memory are in bytes. For those that start
/// with `min_`, less is better.
namespace limit {
inline constexpr const char* max_buffer_size = "max_buffer_size";
inline constexpr const char* max_storage_buffer_binding_size = "max_storage_buffer_binding_size";
inline constexpr const char* max_uniform_buffer_binding_size = "max_uniform_buffer_binding_size";
inline constexpr const char* min_storage_buffer_offset_alignment =
    "min_storage_buffer_offset_alignment";
inline constexpr const char* min_uniform_buffer_offset_alignment =
    "min_uniform_buffer_offset_alignment";
inline constexpr const char* max_push_constant_size = "max_push_constant_size";

inline constexpr const char* max_bind_groups = "max_bind_groups";
inline constexpr const char* max_bindings_per_bind_group = "max_bindings_per_bind_group";
inline constexpr const char* max_storage_buffers_per_shader_stage =
    "max_storage_buffers_per_shader_stage";
inline constexpr const char* max_uniform_buffers_per_shader_stage =
    "max_uniform_buffers_per_shader_stage";
inline constexpr const char* max_dynamic_storage_buffers_per_pipeline_layout =
    "max_dynamic_storage_buffers_per_pipeline_layout";
inline constexpr const char* max_dynamic_uniform_buffers_per_pipeline_layout =
    "max_dynamic_uniform_buffers_per_pipeline_layout";
inline constexpr const char* max_sampled_textures_per_shader_stage =
    "max_sampled_textures_per_shader_stage";
inline constexpr const char* max_storage_textures_per_shader_stage =
    "max_storage_textures_per_shader_stage";
inline constexpr const char* max_samplers_per_shader_stage = "max_samplers_per_shader_stage";

inline constexpr const char* max_compute_invocations_per_workgroup =
    "max_compute_invocations_per_workgroup";
inline constexpr const char* max_compute_workgroup_size_x = "max_compute_workgroup_size_x";
inline constexpr const char* max_compute_workgroup_size_y = "max_compute_workgroup_size_y";
inline constexpr const char* max_compute_workgroup_size_z = "max_compute_workgroup_size_z";
inline constexpr const char* max_compute_workgroup_storage_size =
    "max_compute_workgroup_storage_size";
/// The least over the three axes.
inline constexpr const char* max_compute_workgroups_per_dimension =
    "max_compute_workgroups_per_dimension";

inline constexpr const char* max_texture_dimension_1d = "max_texture_dimension_1d";
inline constexpr const char* max_texture_dimension_2d = "max_texture_dimension_2d";
inline constexpr const char* max_texture_dimension_3d = "max_texture_dimension_3d";
inline constexpr const char* max_texture_array_layers = "max_texture_array_layers";
}  // namespace limit

/// Every name in `weft::feature`, and in `weft::limit`.
std::vector<std::string> feature_names();
std::vector<std::string> limit_names();

using FeatureSet = std::set<std::string, std::less<>>;
using Limits = std::map<std::string, uint64_t, std::less<>>;

struct SubgroupSizes {
  uint32_t min = 0;
  uint32_t max = 0;
};

/// An instruction that adds an (m, k) by (k, n) product to an (m, n) tile.
struct MatrixTile {
  DType input = f16;
  DType accumulator = f32;
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
};

/// Which of some wanted features a device has.
struct Compatibility {
  std::vector<std::string> supported;
  std::vector<std::string> unsupported;
  double score = 1;  ///< The share that is supported, from 0 to 1.
  std::string summary;
};

/// A grid of threads, in which neighbours along x touch neighbouring memory.
struct WorkgroupProblem {
  uint64_t x = 1;
  uint64_t y = 1;
  uint64_t z = 1;
  uint64_t shared_bytes_per_thread = 0;
};

struct DeviceInfo {
  std::string id;  ///< What `Device::open` takes: "vulkan:0", "webgpu:0", "cpu".
  std::string name;
  DeviceKind kind = DeviceKind::cpu;
  std::string driver;
  std::optional<uint64_t> memory_bytes;

  std::string backend;  ///< "vulkan", "webgpu" or "cpu".
  std::string vendor;
  std::optional<uint32_t> vendor_id;
  std::optional<uint32_t> device_id;
  std::string api;  ///< What is underneath: "Vulkan", "Metal", "Direct3D 12".
  std::string api_version;
  std::string label;  ///< What the application called it: see `DeviceBuilder`.

  std::optional<uint32_t> compute_units;
  std::optional<SubgroupSizes> subgroup_sizes;
  std::vector<MatrixTile> matrix_tiles;
  FeatureSet features;      ///< Names from `weft::feature`.
  FeatureSet api_features;  ///< Every feature and extension, under the API's own names.
  Limits limits;            ///< By the names in `weft::limit`.

  /// Whether the name is in `features` or `api_features`.
  bool has(std::string_view feature) const;
  /// Nothing if the device has no such limit. Throws ValueError for a name outside `weft::limit`.
  std::optional<uint64_t> limit(std::string_view name) const;
  Compatibility compatibility(const std::vector<std::string>& wanted) const;
  /// Threads along x, y and z: powers of two within the limits, that fill subgroups and leave a
  /// group for every compute unit where the problem is large enough.
  std::array<uint32_t, 3> suggest_workgroup_size(const WorkgroupProblem& problem) const;
};

struct MemoryUsage {
  uint64_t used = 0;    ///< Bytes in live arrays and in work that is being queued.
  uint64_t pooled = 0;  ///< Bytes kept for reuse, given back when memory runs short.
  uint64_t peak = 0;    ///< The most that `used` plus `pooled` has been.
  /// Bytes that can still be had, `pooled` included. WebGPU cannot know this.
  std::optional<uint64_t> free;
  std::optional<uint64_t> total;  ///< The device's memory, or its cap if that is less.
  uint64_t allocations = 0;       ///< Buffers handed out, new or from the pool.
  uint64_t frees = 0;             ///< Buffers handed back.

  /// `free`, or where that is unknown, all of `total` that Weft does not use.
  std::optional<uint64_t> most_free() const { return free || !total ? free : *total - used; }
};

}  // namespace weft
