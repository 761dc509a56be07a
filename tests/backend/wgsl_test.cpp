// What running WGSL on one driver cannot show.

#include "lang/wgsl/wgsl.h"

#include "backend/harness.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

using namespace lang;
using doctest::Contains;

std::string module_of(const Body& body, const wgsl::Dialect& dialect = {}) {
  const Features features = wgsl::restrict_features({.subgroup_size = 8});
  return wgsl::emit(trace("test", features, 8, body).kernel, dialect);
}

TEST_CASE("no WGSL store writes part of a vector") {
  const std::string text = module_of([] {
    const Span in = Span::buffer(0, f32);
    const Span out = Span::buffer(1, f32);
    const Span shared = Span::shared(f32, 32);
    shared.store(local_index(), in.load(local_index()));
    barrier();
    out.store(local_index() * 4, in.load(local_index() * 4, 4));
    out.store(local_index() * 2 + 32, shared.load(local_index() * 2, 2));
  });
  CHECK(text.c_str() == Contains("read> memory0: array<vec4<u32>>"));
  CHECK(text.c_str() == Contains("read_write> memory1: array<array<vec2<u32>, 2>>"));
  CHECK(text.c_str() == Contains("memory2: array<array<u32, 2>, 16>"));
}

TEST_CASE("only Dawn is asked to enable subgroups") {
  const Body sum = [] { Span::buffer(0, u32).store(local_index(), subgroup_add(local_index())); };
  const auto enables = [&](wgsl::Dialect::Compiler compiler) {
    return module_of(sum, {compiler}).find("enable subgroups;") != std::string::npos;
  };
  CHECK(enables(wgsl::Dialect::Compiler::dawn));
  CHECK_FALSE(enables(wgsl::Dialect::Compiler::naga));
}

TEST_CASE("a kernel's name cannot leave its WGSL comment") {
  const Kernel kernel = trace("a\nb\u0085c", {}, 1, [] {}).kernel;
  CHECK(wgsl::emit(kernel, {}).starts_with("// a?b??c\n"));
}

TEST_CASE("WGSL refuses a kernel that was traced for more than it has") {
  const Features features{.narrow_storage = true, .float64 = true};
  for (const DType dtype : {f64, u8}) {
    const Traced copy = trace("copy", features, 1, [&] {
      const Span span = Span::buffer(0, dtype);
      span.store(0, span.load(1) + 1);
    });
    CHECK_THROWS_AS(wgsl::emit(copy.kernel, {}), TypeError);
  }
}

}  // namespace
}  // namespace weft::backend::testing
