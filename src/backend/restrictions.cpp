#include "backend/restrictions.h"

#include <algorithm>
#include <array>
#include <bit>

#include "backend/limits.h"
#include "core/format.h"
#include "core/os.h"
#include "core/parse.h"

namespace weft::backend {
namespace {

/// Below these, some of Weft's own kernels or transfers cannot run. Every real GPU has as much.
constexpr auto least_limits = std::to_array<Limit>({
    {limit::max_buffer_size, 64 << 20},
    {limit::max_storage_buffer_binding_size, 64 << 10},
    {limit::max_uniform_buffer_binding_size, 16 << 10},
    {limit::max_bind_groups, 4},
    {limit::max_bindings_per_bind_group, 64},
    {limit::max_storage_buffers_per_shader_stage, 7},
    {limit::max_uniform_buffers_per_shader_stage, 1},
    {limit::max_dynamic_uniform_buffers_per_pipeline_layout, 1},
    {limit::max_compute_invocations_per_workgroup, 128},
    {limit::max_compute_workgroup_size_x, 128},
    {limit::max_compute_workgroup_size_y, 1},
    {limit::max_compute_workgroup_size_z, 1},
    {limit::max_compute_workgroup_storage_size, 16 << 10},
    {limit::max_compute_workgroups_per_dimension, 256},
});

uint64_t parse_limit(std::string_view name, std::string_view text) {
  check_limit_name(name);
  const auto parsed = parse_integer<uint64_t>(text);
  if (!parsed) fail<ValueError>("WEFT_LIMITS: {} is '{}'. Give a whole number.", name, text);
  const uint64_t value = *parsed;
  if (name.starts_with("min_") && (!std::has_single_bit(value) || value > 256)) {
    fail<ValueError>("WEFT_LIMITS: {} is {}. Give a power of two, up to 256.", name, value);
  }
  for (const Limit& least : least_limits) {
    if (name == least.name && value < least.value) {
      fail<ValueError>("WEFT_LIMITS: {} is {}. Weft needs {} or more.", name, value, least.value);
    }
  }
  return value;
}

}  // namespace

std::string requested_restrictions() { return os::environment("WEFT_LIMITS").value_or(""); }

Restrictions::Restrictions(std::string_view list) {
  for (const std::string_view entry : parse_list(list)) add(entry);
  if (removes(feature::subgroups)) removed_.emplace(feature::matrix_tiles);
}

void Restrictions::add(std::string_view entry) {
  constexpr std::string_view without = "no_";
  const std::vector<std::string> features = feature_names();
  if (entry == "portable") {
    removed_.insert(features.begin(), features.end());
    for (const Limit& each : portable_limits()) hold(each.name, each.value);
  } else if (const size_t sign = entry.find('='); sign != std::string_view::npos) {
    hold(entry.substr(0, sign), parse_limit(entry.substr(0, sign), entry.substr(sign + 1)));
  } else if (entry.starts_with(without) &&
             std::ranges::count(features, entry.substr(without.size())) > 0) {
    removed_.emplace(entry.substr(without.size()));
  } else {
    fail<ValueError>(
        "WEFT_LIMITS: '{}' is not known. List 'portable', LIMIT=VALUE, or no_FEATURE for one of: "
        "{}.",
        entry, join(features));
  }
}

void Restrictions::hold(std::string_view name, uint64_t value) {
  const uint64_t weaker = held(name, value);
  limits_[std::string(name)] = weaker;
}

uint64_t Restrictions::held(std::string_view name, uint64_t offered) const {
  const auto found = limits_.find(name);
  return found != limits_.end() && limit_suffices(name, offered, found->second) ? found->second
                                                                                : offered;
}

bool Restrictions::removes_tiles_of(DType input) const {
  const char* needed = feature::int8;
  if (input == f16) needed = feature::f16;
  if (input == bf16) needed = feature::bf16;
  return removes(feature::matrix_tiles) || removes(needed);
}

void Restrictions::apply(DeviceInfo& info) const {
  for (auto& [name, value] : info.limits) value = held(name, value);
  if (removed_.empty()) return;
  for (const std::string& name : removed_) info.features.erase(name);
  // They would name the same features again.
  info.api_features.clear();
  if (removes(feature::subgroups)) info.subgroup_sizes.reset();
  std::erase_if(info.matrix_tiles, [&](const auto& tile) { return removes_tiles_of(tile.input); });
  if (info.matrix_tiles.empty()) info.features.erase(feature::matrix_tiles);
}

void Restrictions::apply(Capabilities& capabilities) const {
  const auto cut = [this]<class T>(T& value, const char* name) {
    value = static_cast<T>(held(name, value));
  };
  lang::Features& own = capabilities.features;
  cut(own.max_threads, limit::max_compute_invocations_per_workgroup);
  cut(own.max_threads, limit::max_compute_workgroup_size_x);
  cut(own.max_shared_bytes, limit::max_compute_workgroup_storage_size);
  cut(own.max_groups, limit::max_compute_workgroups_per_dimension);
  cut(own.max_buffers, limit::max_storage_buffers_per_shader_stage);
  cut(capabilities.max_buffer_bytes, limit::max_storage_buffer_binding_size);
  cut(capabilities.max_buffer_bytes, limit::max_buffer_size);

  if (removes(feature::subgroups)) own.subgroup_size = 0;
  if (removes(feature::int8)) own.narrow_storage = false;
  if (removes(feature::f16)) own.half_packing = false;
  if (removes(feature::i64)) own.int64 = false;
  if (removes(feature::f64)) own.float64 = false;
  std::erase_if(own.tiles, [&](const auto& tile) { return removes_tiles_of(tile.input); });
  if (removes_tiles_of(f16)) own.quad_tiles = false;
}

}  // namespace weft::backend
