// The lowering of i64 to pairs of u32. The table of arithmetic has its edge values.

#include "lang/int64.h"

#include <algorithm>

#include "backend/cpu/device.h"
#include "backend/harness.h"

namespace weft::backend::testing {
namespace {

using namespace lang;

Target without_int64() {
  return {"no i64", cpu::open_simulated_gpu({.subgroup_size = 4, .float64 = true}),
          [](const Kernel& kernel) { CHECK_FALSE(uses_int64(kernel)); }};
}

TEST_CASE("lowered i64 computes as the host does, beside f64") {
  const Target target = without_int64();
  for (const KernelCase& row : arithmetic_cases()) {
    if (std::string_view(row.name).starts_with("64")) row.check(target);
  }
}

TEST_CASE("lowered i64 passes through variables, loops, params and shuffles") {
  const Target target = without_int64();
  const auto powers = target.zeros<int64_t>(4);
  target.run(4, {1, 1, 1}, {powers}, [] {
    const Value base = convert(local_index() + param(1000), Type::i64);
    const Variable power(constant(Type::i64, -1));
    loop(0, param(6), 1, [&](Value) { power.set(power.get() * base); });
    Span::buffer(0, i64).store(local_index(), subgroup_shuffle_xor(power.get(), 1));
  });
  const auto expected = [](int64_t x) { return -x * x * x * x * x * x; };
  CHECK(target.download<int64_t>(powers) ==
        std::vector{expected(1001), expected(1000), expected(1003), expected(1002)});
}

TEST_CASE("a lowered function keeps its i64 arguments and results, and its source lines") {
  uint32_t line = 0;
  const Kernel function =
      trace_function("square", {}, std::array{Type::i64}, [&](std::span<const Value> x) {
        line = Source::current().line() + 1;
        return std::vector{x[0] * x[0]};
      });
  CHECK(function.code.at(0).type == Type::i64);
  CHECK(function.code.at(function.results.at(0)).type == Type::i64);
  CHECK(std::ranges::count(function.code, Type::i64, &Instruction::type) == 2);
  const auto product = std::ranges::find(function.code, Op::mul_high, &Instruction::op);
  REQUIRE(product != function.code.end());
  CHECK(function.sources.at(product - function.code.begin()).line() == line);
}

}  // namespace
}  // namespace weft::backend::testing
