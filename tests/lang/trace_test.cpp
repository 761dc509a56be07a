#include "lang/trace.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "lang/memory.h"
#include "weft/error.h"

namespace weft::lang {
namespace {

Traced traced(const std::function<void()>& body, const Features& features = {}) {
  return trace("test", features, 64, body);
}

int count(const Traced& result, Op op) {
  return static_cast<int>(std::ranges::count(result.kernel.code, op, &Instruction::op));
}

void output(Value value) { Span::buffer(0, u32).store(local_index(), bitcast(value, Type::u32)); }

void check_rejected(const std::function<void()>& body, const char* words) {
  CHECK_THROWS_WITH_AS(traced(body), doctest::Contains(words), TypeError);
}

TEST_CASE("the simplifier folds integers, shares equal values and drops dead ones") {
  const Traced result = traced([] {
    const Value i = local_index();
    param(7) * i;
    const Value zero = constant(Type::u32, 6) * 7 - 42;
    output(((i * 1 + zero) * param(9) + 3 + 4) ^ (i / 8) ^ (i / 8));
  });
  CHECK(count(result, Op::mul) == 1);
  CHECK(count(result, Op::add) == 1);
  CHECK(count(result, Op::div) == 0);
  CHECK(count(result, Op::shr) == 1);
  CHECK(result.params == std::vector<uint32_t>{9});
}

TEST_CASE("float arithmetic is kept as written") {
  const Traced result = traced([] { output(convert(local_index(), Type::f32) * 0 + 0); });
  CHECK(count(result, Op::mul) == 1);
  CHECK(count(result, Op::add) == 1);
}

TEST_CASE("a copy of narrow elements moves whole words") {
  for (const DType dtype : {f16, bf16, i8, u8}) {
    const Traced result = traced([&] {
      const Value first = local_index() * 16;
      Span::buffer(1, dtype).store(first, Span::buffer(0, dtype).load(first, 16));
    });
    CHECK(count(result, Op::load) == itemsize(dtype));
    CHECK(count(result, Op::store) == itemsize(dtype));
    CHECK(count(result, Op::word) == 0);
  }
}

TEST_CASE("a narrow store uses atomics only where the device cannot store bytes") {
  const auto body = [] { Span::buffer(0, u8).store(local_index(), local_index()); };
  CHECK(count(traced(body), Op::atomic) == 2);
  CHECK(count(traced(body, {.narrow_storage = true}), Op::atomic) == 0);
}

TEST_CASE("parameters are no part of a kernel's identity, and constants are") {
  const auto identity_of = [](uint32_t passed, uint32_t fixed) {
    return identity(traced([&] { output(param(passed) + fixed); }).kernel);
  };
  CHECK(identity_of(1, 5) == identity_of(2, 5));
  CHECK(identity_of(1, 5) != identity_of(1, 6));
}

TEST_CASE("a type error names the line that made it") {
  const std::string line = "trace_test.cpp:" + std::to_string(__LINE__ + 1);
  check_rejected([] { local_index() + constant(Type::f32, 1); }, line.c_str());
  check_rejected([] { local_index() * 0.5; }, "Write an integer");
  check_rejected([] { sqrt(local_index()); }, "sqrt does not take u32");
  check_rejected([] { when(local_index(), [] {}); }, "expected bool but got u32");
}

TEST_CASE("a value cannot leave its block") {
  check_rejected(
      [] {
        Value inside;
        when(local_index() < 3, [&] { inside = local_index() + 1; });
        output(inside);
      },
      "outside the block");
}

TEST_CASE("a barrier must be reached by the whole group") {
  const char* words = "only some threads may reach this barrier";
  check_rejected([] { when(local_index() < 3, [] { barrier(); }); }, words);
  check_rejected([] { loop(local_index(), 99, 64, [](Value) { barrier(); }); }, words);
  check_rejected(
      [] {
        // The limit only starts to differ between threads in the second turn.
        const Variable limit(constant(Type::u32, 4));
        loop_while([&] { return limit.get() > 0; },
                   [&] {
                     barrier();
                     limit.set(local_index());
                   });
      },
      words);
  CHECK(count(traced([] { loop(group_index(), param(9), 1, [](Value) { barrier(); }); }),
              Op::barrier) == 1);
}

TEST_CASE("a kernel cannot ask for what the device lacks") {
  check_rejected([] { Span::shared(f32, 5000); }, "20000 bytes of shared memory");
  check_rejected([] { Span::buffer(8, f32); }, "9 buffers");
  check_rejected([] { subgroup_add(local_index()); }, "no subgroups");
  check_rejected([] { use_tiles({f16, 16, 16, 16}); }, "no matrix tiles");
  check_rejected([] { Span::buffer(0, f64).store(0, convert(local_index(), Type::f64)); },
                 "no f64");
  CHECK_THROWS_AS(local_index(), TypeError);
}

}  // namespace
}  // namespace weft::lang
