// What backend.h promises about transfers, order and lifetimes, on every device.

#include <algorithm>
#include <future>

#include "backend/harness.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

using namespace lang;
using Words = std::vector<uint32_t>;

/// x = 3x + a parameter, on one word: the result tells whether a step was lost or out of order.
Compiled compile_step(const Target& target, uint32_t padding_params = 0) {
  return target.compile(1, [&] {
    Value term = param(1);
    for (uint32_t i = 0; i < padding_params; ++i) term = term + param(0);
    const Span x = Span::buffer(0, u32);
    x.store(0, x.load(0) * 3 + term);
  });
}

TEST_CASE("writes and reads of any size and alignment arrive in order") {
  const Words source = random_words(10'000'000);
  const auto bytes = std::as_bytes(std::span(source));
  for (const Target& target : all_targets()) {
    INFO(target.name);
    std::vector<std::byte> expected(bytes.begin() + 1, bytes.end());
    const auto buffer = target.upload(expected);
    const auto before = target.device->read(*buffer, 3, 1001);
    size_t from = 0;
    for (const size_t count : {0, 1, 4, 7, 16, 4096, 4100, 70'001}) {
      for (const size_t offset : {0, 2, 8}) {
        const auto part = bytes.subspan(from += 5, count);
        target.device->write(*buffer, offset + count, part);
        std::ranges::copy(part, &expected[offset + count]);
      }
    }
    CHECK(std::ranges::equal(target.device->read(*buffer, 0, expected.size())->wait(), expected));
    CHECK(before->ready());
    CHECK(std::ranges::equal(before->wait(), bytes.subspan(4, 1001)));
    CHECK(target.download<uint8_t>(target.device->allocate(0)).empty());
  }
}

TEST_CASE("writes, dispatches and reads happen in the order of the calls") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const Compiled step = compile_step(target);
    std::vector<std::shared_ptr<Readback>> reads;
    for (uint32_t i = 0; i < 100; ++i) {
      // Released while its work is queued, so the next round gets the same memory.
      const auto x = target.upload(Words{i});
      const std::array buffers{x.get()};
      target.device->submit(std::array{step.dispatch(buffers), step.dispatch(buffers)});
      reads.push_back(target.device->read(*x, 0, 4));
    }
    for (uint32_t i = 0; i < 100; ++i)
      REQUIRE(Target::elements<uint32_t>(*reads[i]) == Words{9 * i + 4});
  }
}

TEST_CASE("a queue that is cut into several submissions loses nothing") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const Compiled step = compile_step(target, 200);
    const auto x = target.zeros<uint32_t>(1);
    const std::array buffers{x.get()};
    std::vector<Words> params(500, step.traced.params);
    std::vector<Dispatch> dispatches;
    uint32_t expected = 0;
    for (uint32_t i = 0; i < params.size(); ++i) {
      params[i].back() = i;
      dispatches.push_back(step.dispatch(buffers));
      dispatches.back().params = params[i];
      dispatches.back().cost = i < 100 ? UINT64_MAX : 0;
      expected = expected * 3 + 1 + i;
    }
    const Ticket ticket = target.device->submit(dispatches);
    CHECK(target.device->wait(ticket, std::chrono::minutes(5)));
    CHECK(target.device->wait(ticket, std::chrono::nanoseconds(0)));
    CHECK(target.download<uint32_t>(x) == Words{expected});
  }
}

TEST_CASE("timed dispatches run, and each gets a time") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const Compiled step = compile_step(target);
    const auto x = target.zeros<uint32_t>(1);
    const std::array buffers{x.get()};
    for (const size_t count : {0, 1, 3}) {
      const auto seconds = target.device->submit_timed(std::vector(count, step.dispatch(buffers)));
      CHECK(seconds.size() == count);
      CHECK(std::ranges::all_of(seconds, [](double time) { return time >= 0 && time < 600; }));
    }
    CHECK(target.download<uint32_t>(x) == Words{40});
  }
}

TEST_CASE("threads share a device") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const auto count_up = [&target](uint32_t start) {
      const Compiled step = compile_step(target);
      uint32_t wrong = 0;
      for (uint32_t i = start; i < start + 50; ++i) {
        const auto x = target.upload(Words(1 + i % 300, i));
        const std::array buffers{x.get()};
        target.device->submit(std::array{step.dispatch(buffers)});
        wrong += target.download<uint32_t>(x)[0] != 3 * i + 1;
      }
      return wrong;
    };
    std::vector<std::future<uint32_t>> threads;
    for (const uint32_t start : {0, 1000, 2000})
      threads.push_back(std::async(std::launch::async, count_up, start));
    for (auto& thread : threads) CHECK(thread.get() == 0);
  }
}

TEST_CASE("a read outlives its buffer, its program and the handle to its device") {
  for (Target& target : all_targets()) {
    INFO(target.name);
    auto x = target.upload(Words{20});
    target.run(1, {1, 1, 1}, {x}, [] { Span::buffer(0, u32).atomic(Atomic::add, 0, 1); });
    const auto read = target.device->read(*x, 0, 4);
    x.reset();
    target.device.reset();
    CHECK(Target::elements<uint32_t>(*read) == Words{21});
  }
}

TEST_CASE("too large an allocation leaves a device usable") {
  for (const Target& target : all_targets()) {
    INFO(target.name);
    const auto kept = target.upload(Words{7});
    CHECK_THROWS_WITH_AS(target.device->allocate(uint64_t{1} << 50),
                         doctest::Contains("out of memory"), MemoryError);
    CHECK(target.download<uint32_t>(kept) == Words{7});
  }
}

}  // namespace
}  // namespace weft::backend::testing
