#include "weft/compile.h"

#include <doctest/doctest.h>

#include <thread>

#include "support/devices.h"
#include "weft/error.h"
#include "weft/ops.h"
#include "weft/random.h"

namespace weft::testing {
namespace {

using Arrays = std::vector<Array>;
using In = std::span<const Array>;
using Floats = std::vector<float>;

Floats values(const Array& array) { return array.to_vector<float>(); }

using Make = std::function<Array(const Floats&)>;

void on_each_device(const std::function<void(const Device&, const Make&)>& body) {
  for (const TestDevice& each : test_devices()) {
    CAPTURE(each.name);
    body(each.device, [&](const Floats& list) { return asarray(list, each.device); });
  }
}

TEST_CASE("a compiled function is traced once for each signature") {
  on_each_device([](const Device& device, const Make& make) {
    int traces = 0;
    const Array offset = make({1}) * 10;
    const auto function = compile([&](In in) {
      ++traces;
      return Arrays{in[0] * in[1] + offset, sum(in[0])};
    });
    CHECK(values(function(make({1, 2}), make({3, 4}))[0]) == Floats{13, 18});
    const Arrays again = function(make({2, 3}) + 1, make({5, 6}));
    CHECK(values(again[0]) == Floats{25, 34});
    CHECK(again[1].item<float>() == 7);
    CHECK(traces == 1);

    const Array table = make({0, 1, 2, 3, 4, 5});
    for (int start = 0; start < 4; ++start) {
      const Array piece = slice(table, 0, start, start + 2);
      CHECK(function(piece, piece)[1].item<float>() == 2 * start + 1);
    }
    CHECK(traces == 1);
    for (const int factor : {2, 3}) {
      const Array result = function(flip(table), full({}, factor, f32, device))[0];
      CHECK(values(result).front() == 5 * factor + 10);
    }
    CHECK(traces == 2);
  });
}

TEST_CASE("a compiled function may return views, inputs, constants and nothing") {
  on_each_device([](const Device& device, const Make& make) {
    const Array captured = make({7, 8});
    const auto function = compile([&](In in) {
      return Arrays{in[0],
                    flip(in[0]),
                    slice(in[0] * 2, 0, 1, 2),
                    captured,
                    ones({2}, f32, device),
                    slice(in[0], 0, 0, 0)};
    });
    for (const float first : {1.0F, 5.0F}) {
      const Arrays results = function(make({first, 2}));
      const std::vector<Floats> expected{{first, 2}, {2, first}, {4}, {7, 8}, {1, 1}, {}};
      for (size_t i = 0; i < expected.size(); ++i) CHECK(values(results[i]) == expected[i]);
    }
    CHECK(compile([](In) { return Arrays(); })().empty());
  });
}

TEST_CASE("variables are inputs and outputs") {
  on_each_device([](const Device&, const Make& make) {
    const Variable weight(make({1, 2}));
    const Variable total(make({0, 0}));
    const auto step = compile([&](In in) {
      const Array before = total.get();
      total.set(before + in[0] * weight.get());
      return Arrays{before};
    });
    step(make({1, 1}));
    weight.set(make({10, 20}));
    CHECK(values(step(make({1, 1}))[0]) == Floats{1, 2});
    CHECK(values(total.get()) == Floats{11, 22});
    weight.set(make({100}));
    step(make({1, 2}));
    CHECK(values(total.get()) == Floats{111, 222});
  });
}

TEST_CASE("a variable is updated in place only when nothing else holds it") {
  on_each_device([](const Device& device, const Make& make) {
    const Variable cache(make({0, 0, 0}));
    const auto put = compile([&](In in) {
      cache.set(update_slice(cache.get(), in[0], 0, in[1]));
      return Arrays();
    });
    const auto dispatches = [&](float value, int place) {
      const uint64_t before = device.counters().dispatches;
      put(make({value}), full({}, place, i32, device));
      return device.counters().dispatches - before;
    };
    CHECK(dispatches(1, 0) == 1);
    const Array kept = cache.get();
    CHECK(dispatches(2, 1) == 2);
    CHECK(dispatches(3, 2) == 1);
    CHECK(values(kept) == Floats{1, 0, 0});
    CHECK(values(cache.get()) == Floats{1, 2, 3});
  });
}

TEST_CASE("random numbers are drawn in every call, as they are without compile") {
  on_each_device([](const Device& device, const Make&) {
    const auto draw = [&](In) {
      return Arrays{random::normal({4}, f32, device) +
                    random::uniform(random::key(1), {4}, f32, device)};
    };
    const auto compiled = compile(draw);
    random::seed(5);
    const std::vector<Floats> plain{values(draw({})[0]), values(draw({})[0])};
    random::seed(5);
    CHECK(plain[0] != plain[1]);
    for (const Floats& expected : plain) CHECK(values(compiled()[0]) == expected);
  });
}

TEST_CASE("a trace ends with its condition") {
  int factor = 2;
  const auto scale = compile([&](In in) {
    trace_while([&factor, traced = factor] { return factor == traced; });
    return Arrays{in[0] * factor};
  });
  const auto twice = compile([&](In in) { return scale(scale(in)); });
  const Array one = asarray(Floats{1}, Device::open("cpu"));
  CHECK(twice(one)[0].item<float>() == 4);
  factor = 3;
  CHECK(twice(one)[0].item<float>() == 9);
}

TEST_CASE("compile reports what it cannot do, and the device goes on") {
  on_each_device([](const Device& device, const Make& make) {
    Array leaked;
    const auto reads = compile([](In in) { return Arrays{in[0] * in[0].item<float>()}; });
    const auto leaks = compile([&](In in) { return Arrays{leaked = in[0] + 1}; });
    const auto uses_leak = compile([&](In in) { return Arrays{in[0] + leaked}; });
    CHECK_THROWS_WITH_AS(reads(make({1})), doctest::Contains("compiled function"), ValueError);
    CHECK(!is_tracing());
    CHECK(values(leaks(make({1}))[0]) == Floats{2});
    CHECK_THROWS_AS(values(leaked * 2), ValueError);
    CHECK_THROWS_AS(uses_leak(make({1})), ValueError);

    const auto pick = compile([](In in) { return Arrays{take(in[0], in[1])}; });
    const auto at = [&](int index) {
      return values(pick(make({4, 5}), asarray(std::vector{index}, device))[0]);
    };
    CHECK_THROWS_AS(at(2), IndexError);
    CHECK(at(1) == Floats{5});
  });
}

TEST_CASE("threads share a compiled function and its variable") {
  const Variable count(asarray(Floats{0, 0}, Device::open("cpu")));
  const auto increment = compile([&](In) {
    count.set(count.get() + 1);
    return Arrays();
  });
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
      for (int call = 0; call < 50; ++call) increment();
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(values(count.get()) == Floats{200, 200});
}

}  // namespace
}  // namespace weft::testing
