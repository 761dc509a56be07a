// What Weft reads from raw WGSL. Running raw shaders is tested from Python, beside glslang.

#include "weft/shader.h"

#include "custom/kernel_helpers.h"
#include "custom/shader/interface.h"

namespace weft::testing {
namespace {

custom::shader::Interface interface_of(const std::string& declarations,
                                       const std::string& group_size = "1") {
  return custom::shader::read_wgsl(
      declarations + "@compute @workgroup_size(" + group_size + ") fn main() {}", "");
}

TEST_CASE("WGSL types have the sizes and offsets of the specification") {
  const auto layout_of = [](const std::string& type) {
    return interface_of(
               "struct S { a: f32, @align(16) b: vec2f, @size(20) c: u32, d: vec3i, }"
               "alias Half = vec3<f16>; const N = max(2, 12 >> 2);"
               "@group(0) @binding(0) var<storage> x: " +
               type + ";")
        .bindings[0]
        .layout;
  };
  const std::vector<std::pair<std::string, uint64_t>> sizes{
      {"vec3f", 12},
      {"Half", 6},
      {"mat3x3f", 48},
      {"mat4x2<f32>", 32},
      {"array<vec3u, N>", 48},
      {"array<array<atomic<i32>, N>, N + 1>", 48},
      {"S", 64}};
  for (const auto& [type, bytes] : sizes) CHECK(layout_of(type).bytes == bytes);
  CHECK(layout_of("array<S>").stride == 64);

  std::vector<uint64_t> offsets;
  for (const auto& field : layout_of("S").fields) offsets.push_back(field.offset);
  CHECK(offsets == std::vector<uint64_t>{0, 16, 20, 24, 48, 52, 56});
}

TEST_CASE("a workgroup size is worked out from constants, or left open") {
  const std::string constants =
      "const A = 0x10u; override B: u32 = A / 4 - 1; const V = vec2(1, 2);";
  CHECK(interface_of(constants, "A, (B + 1) * 2,").group_size == std::array{16U, 8U, 1U});
  CHECK(!interface_of(constants, "V.x").group_size);
}

TEST_CASE("a shader says what it takes, and equal code has one hash") {
  const std::string source =
      "@group(0) @binding(4) var<uniform> p: vec2u;"
      "@group(0) @binding(1) var<storage, read_write> y: array<i32, 3>;"
      "@compute @workgroup_size(1) fn fill() {}";
  const Shader shader = Shader::wgsl(source);
  CHECK(shader.name() == "fill");
  CHECK(shader.signature() == "y: writable i32[3], p: (u32, u32)");
  CHECK(shader.hash() == Shader::wgsl(source, {.entry_point = "fill"}).hash());
  CHECK(shader.hash() != Shader::wgsl(source + " ").hash());
  CHECK_THROWS_AS(Shader::wgsl(source + "// \xc3"), ValueError);
  CHECK_THROWS_AS(shader(zeros({3}, i32, Device::open("cpu")), 1, 2), DeviceError);
}

}  // namespace
}  // namespace weft::testing
