#include "backend/registry.h"

#include <algorithm>

#include "backend/harness.h"
#include "backend/null.h"
#include "backend/pool.h"
#include "backend/restrictions.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

void check_description(const DeviceInfo& info) {
  CHECK(info.id.starts_with(info.backend));
  for (const std::string& text : {info.backend, info.name, info.api}) CHECK_FALSE(text.empty());
  for (const std::string& name : info.features) {
    CHECK_MESSAGE(std::ranges::count(feature_names(), name) == 1, name);
  }
  for (const auto& entry : info.limits) {
    CHECK_MESSAGE(std::ranges::count(limit_names(), entry.first) == 1, entry.first);
  }
  CHECK(info.limit(limit::max_compute_invocations_per_workgroup) >= 128);
  CHECK(info.has(feature::matrix_tiles) == !info.matrix_tiles.empty());
  if (info.kind == DeviceKind::cpu) return;
  CHECK(info.vendor_id.has_value());
  CHECK(info.limit(limit::max_texture_dimension_2d) >= 2048);
}

TEST_CASE("every listed device describes itself, and opens with a label and a cap") {
  Registry registry(builtin_backends());
  const std::vector<DeviceInfo> devices = registry.list().devices;
  CHECK(std::ranges::is_sorted(devices, {}, &DeviceInfo::kind));
  CHECK(std::ranges::count(devices, "cpu", &DeviceInfo::id) == 1);
  for (const DeviceInfo& info : devices) {
    CAPTURE(info.id);
    check_description(info);
    CHECK(registry.find(info.id).id == info.id);
    const auto device = registry.open(info, {.label = "mine", .memory_cap = 1 << 20});
    CHECK(device->info().name == info.name);
    CHECK(device->info().limits == info.limits);
    CHECK(device->info().features == info.features);
    CHECK(device->info().label == "mine");
    CHECK(device->memory().total == 1 << 20);
    CHECK_THROWS_AS(device->allocate(2 << 20), MemoryError);
  }
}

TEST_CASE("a portable GPU keeps nothing optional, and no limit is raised") {
  Capabilities capabilities{.features = {.max_threads = 128,
                                         .max_shared_bytes = 49152,
                                         .max_groups = 1 << 30,
                                         .max_buffers = 28,
                                         .subgroup_size = 32,
                                         .narrow_storage = true,
                                         .float64 = true,
                                         .tiles = {{f16, 16, 16, 16}}},
                            .max_buffer_bytes = uint64_t{1} << 32};
  Restrictions("portable").apply(capabilities);
  const lang::Features& held = capabilities.features;
  CHECK(held.max_threads == 128);
  CHECK(held.max_shared_bytes == 16384);
  CHECK(held.max_groups == 65535);
  CHECK(held.max_buffers == 8);
  CHECK(held.subgroup_size == 0);
  CHECK(held.tiles.empty());
  CHECK_FALSE((held.narrow_storage || held.float64));
  CHECK(capabilities.max_buffer_bytes == 134217728);

  DeviceInfo info{.features = {feature::f16},
                  .api_features = {"shader-f16"},
                  .limits = {{limit::max_bind_groups, 32},
                             {limit::max_texture_dimension_2d, 4096},
                             {limit::min_storage_buffer_offset_alignment, 16}}};
  Restrictions("portable").apply(info);
  CHECK(info.compatibility({"f16", "shader-f16"}).supported.empty());
  CHECK(info.limits == Limits{{limit::max_bind_groups, 4},
                              {limit::max_texture_dimension_2d, 4096},
                              {limit::min_storage_buffer_offset_alignment, 256}});
}

TEST_CASE("a restriction takes its feature and what rests on it, and the weaker limit holds") {
  const auto left_by = [](std::string_view list) {
    Capabilities capabilities{.features = {.max_threads = 1024,
                                           .subgroup_size = 32,
                                           .narrow_storage = true,
                                           .half_packing = true,
                                           .int64 = true,
                                           .tiles = {{f16, 16, 16, 16}, {i8, 16, 16, 32}}}};
    Restrictions(list).apply(capabilities);
    const lang::Features& left = capabilities.features;
    return std::vector<size_t>{left.max_threads,  left.subgroup_size, left.narrow_storage,
                               left.half_packing, left.int64,         left.tiles.size()};
  };
  using Left = std::vector<size_t>;
  CHECK(left_by("") == Left{1024, 32, 1, 1, 1, 2});
  CHECK(left_by("no_subgroups") == Left{1024, 0, 1, 1, 1, 0});
  CHECK(left_by("no_int8") == Left{1024, 32, 0, 1, 1, 1});
  CHECK(left_by("no_f16,no_i64") == Left{1024, 32, 1, 0, 0, 1});
  CHECK(left_by("max_compute_workgroup_size_x=2048") == left_by(""));
  CHECK(left_by("max_compute_workgroup_size_x=128,portable") == Left{128, 0, 0, 0, 0, 0});
  for (const char* wrong :
       {"subgroups", "no_subgroup", "no_", ",portable", "max_threads=128",
        "max_bind_groups=", "max_bind_groups=-4", "max_bind_groups=4k",
        "max_compute_workgroup_size_x=64", "min_uniform_buffer_offset_alignment=48"}) {
    CHECK_THROWS_AS(left_by(wrong), ValueError);
  }
}

TEST_CASE("a pool counts buffers, and does not guess the free memory") {
  const Pool::Source source{.allocate = [](uint64_t bytes) {
    return bytes > 4096 ? nullptr : std::make_unique<Block>(bytes);
  }};
  Pool unbounded("gpu", std::nullopt, source);
  const auto kept = unbounded.acquire(1024);
  for (int i = 0; i < 3; ++i) unbounded.acquire(256);
  for (const uint64_t bytes : {uint64_t{8192}, UINT64_MAX}) {
    CHECK_THROWS_WITH_AS(unbounded.acquire(bytes), doctest::Contains("1.0 KiB in use"),
                         MemoryError);
  }
  CHECK_FALSE(unbounded.usage().free);
  CHECK_FALSE(unbounded.usage().total);
  CHECK(unbounded.usage().allocations == 4);
  CHECK(unbounded.usage().frees == 3);

  Pool capped("gpu", 4096, source);
  const auto held = capped.acquire(1024);
  CHECK_FALSE(capped.usage().free);
  CHECK(capped.usage().most_free() == 3072);
}

TEST_CASE("the null device counts memory, takes work and cannot be read") {
  const Target null{"null", open_null({.features = {.max_buffers = 3}})};
  CHECK(null.features().max_buffers == 3);
  const auto buffer = null.device->allocate(uint64_t{1} << 38);
  CHECK(null.device->memory().used == uint64_t{1} << 38);
  null.run(1, {1, 1, 1}, {buffer}, [] { lang::Span::buffer(0, u32).store(0, 1); });
  CHECK_THROWS_AS(null.device->read(*buffer, 0, 4), DeviceError);
}

}  // namespace
}  // namespace weft::backend::testing
