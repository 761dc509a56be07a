// Arrays are values: nothing that the planner shares, reuses or caches may change a result.

#include <future>

#include "conformance/suite.h"

namespace weft::testing {
namespace {

/// Things made of an array and held while the array is updated.
const std::vector<Formula> holders{
    Formula("the old array", [](const auto& x) { return x; }),
    Formula("a reshape", [](const auto& x) { return reshape(x, {-1}); }),
    Formula("a slice", [](const auto& x) { return slice(x, 0, 2, 5); }),
    Formula("a lazy function", [](const auto& x) { return x * 2; }),
    Formula("a lazy sum", [](const auto& x) { return sum(x, 0); }),
};

enum class Evaluated : uint8_t { before, together, after };

void check_update_while_held(Trial& t, const Formula& row, Evaluated when) {
  Input x = t.input({8, 16});
  const Input update = t.input({2, 16});
  const Array held = row.function(x.array);
  if (when == Evaluated::before) eval(held);
  x.array = update_slice(x.array, update.array, 0, 3);
  if (when == Evaluated::together) eval({x.array, held});
  t.expect_now(x.array, update_slice(x.host, update.host, 0, 3), "the new array");
  t.expect_now(held, row.truth(x.host), row.name);
}

TEST_CASE("updates") {
  Table table;
  for (const Formula& row : holders) {
    table.add("update_slice while holding " + row.name, [=](Trial& t) {
      for (const Evaluated when : {Evaluated::before, Evaluated::together, Evaluated::after}) {
        check_update_while_held(t, row, when);
      }
    });
  }
  table.add("update_slice from the array itself", [](Trial& t) {
    t.expect_same([](const auto& x) { return update_slice(x, slice(x, 0, 0, 4000), 0, 999); },
                  t.input({5000}));
    t.expect_same([](const auto& x) { return update_slice(x, flip(x, 0) + 1, 0, 0); },
                  t.input({5000}));
  });
  table.add("update_slice twice from one array", [](Trial& t) {
    const Input x = t.input({8, 16});
    const Input update = t.input({2, 16});
    t.expect_same(
        [](const auto& y, const auto& u) {
          return update_slice(y, u, 0, 1) - update_slice(y, u, 0, 2) * y;
        },
        x, update);
  });
  table.add("update_slice of a broadcast", [](Trial& t) {
    const Input x = t.input({8, 16}, f32, View::broadcast);
    t.expect_same([](const auto& y, const auto& u) { return update_slice(y, u, 0, 5); }, x,
                  t.input({1, 16}));
  });
  table.add("update_slice while a read is on its way", [](Trial& t) {
    Input x = t.input({64}, i32);
    const auto before = x.array.to_vector<int32_t>();
    const PendingRead read = x.array.read_async();
    x.array = update_slice(x.array, full({64}, 1000, i32, t.device()), 0, 0);
    eval(x.array);
    t.expect_true(read.to_vector<int32_t>() == before, "the read gives the old values");
  });
  table.add("one plan, with the old array dropped and then held", [](Trial& t) {
    Input x = t.input({8, 16}, f16);
    for (int64_t step = 0; step < 8; ++step) {
      const Input old = step % 3 == 2 ? x : t.input({1});
      const Input update = t.input({1, 16}, f16);
      x = {update_slice(x.array, update.array, 0, step),
           update_slice(x.host, update.host, 0, step)};
      t.expect_now(x.array, x.host, weft::format("step {}", step));
      t.expect_now(old.array, old.host, weft::format("before step {}", step));
    }
  });
  table.run();
}

TEST_CASE("sharing") {
  Table table;
  table.add("a subexpression with many readers", [](Trial& t) {
    t.expect_same(
        [](const auto& x) {
          const auto y = tanh(x);
          return matmul(y, y) + matrix_transpose(y) * sum(y, 0) + y;
        },
        t.input({21, 21}));
  });
  table.add("a graph with 2^60 paths", [](Trial& t) {
    t.expect_same(
        [](auto x) {
          for (int level = 0; level < 60; ++level) x = maximum(x, -x);
          return x;
        },
        t.input({33}));
  });
  table.add("results that feed each other, one of them twice", [](Trial& t) {
    Input x = t.input({7, 33});
    for (int step = 0; step < 4; ++step) {
      x = {x.array - mean(x.array, step % 2, true), x.host - mean(x.host, step % 2, true)};
      t.expect(x.array, x.host);
    }
    t.expect(x.array, x.host);
    t.expect(reshape(x.array, {-1}), reshape(x.host, {-1}));
  });
  table.add("a step that was fused away is read later", [](Trial& t) {
    const Input x = t.input({100});
    const Array step = exp(x.array);
    t.expect_now(step + 1, exp(x.host) + 1, "first");
    t.expect_now(step * 3, exp(x.host) * 3, "second");
    t.expect_now(step, exp(x.host), "the step");
  });
  table.add("a move to the CPU and back", [](Trial& t) {
    const Input x = t.input({5, 7}, bf16, View::transposed);
    t.expect((-x.array).to(Device::open("cpu")).to(t.device()), -x.host);
  });
  table.run();
}

TEST_CASE("cached plans") {
  Table table;
  table.add("other host numbers and data, in one plan", [](Trial& t) {
    uint64_t plans = 0;
    for (const double number : {2.5, 0.0, 1.0, -1.0, 3.0}) {
      const Input x = t.input({9, 11});
      const auto start = static_cast<int64_t>(number + 1);
      t.expect_now(dynamic_slice(x.array, 0, start, 4) * number + 3,
                   slice(x.host, 0, start, start + 4) * number + 3,
                   weft::format("with {}", number));
      if (plans == 0) plans = t.device().counters().plans_built;
    }
    t.expect_true(t.device().counters().plans_built == plans, "only the first is planned");
  });
  table.add("graphs that differ only a little", [](Trial& t) {
    const Input a = t.input({6, 6});
    const Input b = t.input({6, 6});
    t.expect_now(a.array - a.array, a.host - a.host, "one input twice");
    t.expect_now(a.array - b.array, a.host - b.host, "two inputs");
    t.expect_now(b.array - a.array, b.host - a.host, "swapped");
    for (const int axis : {0, 1}) {
      t.expect_now(sum(a.array, axis), sum(a.host, axis), "another axis");
      t.expect_now(-slice(a.array, 0, axis, axis + 4), -slice(a.host, 0, axis, axis + 4),
                   "another offset");
    }
  });
  table.run();
}

TEST_CASE("threads") {
  Table table;
  table.add("threads that share a device and a lazy array", [](Trial& t) {
    const Input x = t.input({12, 12}, i32);
    const Array shared = x.array + 1;
    const auto work = [&](int thread) {
      std::vector<Array> results;
      for (int step = 0; step < 20; ++step) {
        results.push_back(matmul(shared * thread, shared + step));
        results.back().to_vector<int32_t>();
      }
      return results;
    };
    std::vector<std::future<std::vector<Array>>> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread)
      threads.push_back(std::async(std::launch::async, work, thread));
    for (int thread = 0; thread < 4; ++thread) {
      int step = 0;
      for (const Array& result : threads[thread].get()) {
        t.expect(result, matmul((x.host + 1) * thread, x.host + 1 + step++));
      }
    }
  });
  table.run();
}

TEST_CASE("load") {
  Table table;
  table.add("a chain of 200,000 lazy operations", Speed::software, [](Trial& t) {
    const Input x = t.input({5}, i32);
    Array kept = x.array;
    for (int step = 0; step < 200'000; ++step) kept = kept + 1;
    t.expect_now(kept, x.host + 200'000, "read");
    Array dropped = x.array;
    for (int step = 0; step < 200'000; ++step) dropped = flip(dropped);
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
