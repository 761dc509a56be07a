#include "backend/pool.h"

#include <thread>

#include "backend/harness.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

constexpr uint64_t mebibyte = uint64_t{1} << 20;

/// A system with this much memory, that hands out only numbers.
struct System {
  struct CountedBlock : Block {
    CountedBlock(uint64_t bytes, uint64_t& counter) : Block(bytes), free(counter) { free -= bytes; }
    ~CountedBlock() override { free += bytes(); }
    uint64_t& free;
  };

  Pool::Source source() {
    return {.allocate = [this](uint64_t bytes) -> std::unique_ptr<Block> {
              ++requests;
              return bytes <= free ? std::make_unique<CountedBlock>(bytes, free) : nullptr;
            },
            .available = [this] { return free; }};
  }

  uint64_t free = 8192 * mebibyte;
  int requests = 0;
};

TEST_CASE("size classes waste at most a 32nd") {
  CHECK(size_class(0) == 256);
  for (const uint32_t word : random_words(1000)) {
    const uint64_t bytes = (uint64_t{word} << 8) >> (word % 32);
    const uint64_t size = size_class(bytes);
    REQUIRE(size >= bytes);
    REQUIRE(size <= bytes + std::max<uint64_t>(256, bytes / 32));
    REQUIRE(size_class(size) == size);
    REQUIRE(size_class_below(size + 1) == size);
  }
}

TEST_CASE("a pool reuses blocks and counts them") {
  System system;
  Pool pool("gpu", system.free, system.source());
  const auto kept = pool.acquire(1024);
  for (int step = 0; step < 100; ++step) pool.acquire(2048 - step);
  CHECK(system.requests == 2);
  const MemoryUsage usage = pool.usage();
  CHECK(usage.used == 1024);
  CHECK(usage.pooled == 2048);
  CHECK(usage.peak == 3072);
  CHECK(usage.free == usage.total.value() - 1024);
  pool.trim();
  CHECK(system.free == usage.total.value() - 1024);
}

TEST_CASE("a pool keeps more than its bound only for work that repeats") {
  System system;
  const uint64_t total = system.free;
  Pool pool("gpu", total, system.source());
  const auto step = [&] {
    std::array<Pool::Lease, 6> activations;
    for (Pool::Lease& each : activations) each = pool.acquire(total / 8);
  };
  step();
  CHECK(pool.usage().pooled <= total / 4);
  step();
  const auto requests = system.requests;
  step();
  CHECK(system.requests == requests);
}

TEST_CASE("a pool stays flat over 10,000 changing sizes") {
  System system;
  Pool pool("gpu", system.free, system.source());
  const auto weights = pool.acquire(1024 * mebibyte);
  for (const uint32_t word : random_words(10'000)) pool.acquire(word % (32 * mebibyte));
  CHECK(pool.usage().peak < 1.15 * 1024 * mebibyte);
}

TEST_CASE("a pool gives back what is idle before it fails, and works afterwards") {
  System system{.free = 16 * mebibyte};
  uint64_t capacity = 0;
  SUBCASE("the system runs short") { capacity = 64 * mebibyte; }
  SUBCASE("the capacity is reached") { capacity = std::exchange(system.free, 64 * mebibyte); }
  Pool pool("gpu", capacity, system.source());
  pool.acquire(4 * mebibyte);
  REQUIRE(pool.usage().pooled == 4 * mebibyte);
  const auto large = pool.acquire(14 * mebibyte);
  CHECK_THROWS_WITH_AS(pool.acquire(3 * mebibyte),
                       doctest::Contains("gpu is out of memory: 3.0 MiB asked, 2.0 MiB free of"),
                       MemoryError);
  CHECK_THROWS_AS(pool.acquire(UINT64_MAX), MemoryError);
  CHECK(pool.acquire(2 * mebibyte)->bytes() == 2 * mebibyte);
}

TEST_CASE("threads share a pool") {
  System system;
  Pool pool("gpu", system.free, system.source());
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (uint32_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&pool, seed] {
      for (const uint32_t word : random_words(2000, seed)) pool.acquire(word % (8 * mebibyte));
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(pool.usage().used == 0);
  CHECK(pool.usage().pooled == pool.usage().total.value() - system.free);
}

}  // namespace
}  // namespace weft::backend::testing
