// Tests that set environment variables.

#include "backend/harness.h"
#include "backend/pool.h"
#include "io/scratch.h"
#include "scoped_variable.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

namespace fs = std::filesystem;

TEST_CASE("WEFT_MEMORY_LIMIT takes bytes, K, M and G") {
  const auto capacity = [](const char* text) {
    const ScopedVariable limit("WEFT_MEMORY_LIMIT", text);
    return memory_capacity(uint64_t{8} << 30);
  };
  CHECK(capacity("1000") == 1000);
  CHECK(capacity("3k") == 3072);
  CHECK(capacity("512M") == 512 << 20);
  CHECK(capacity("1G") == 1 << 30);
  CHECK(capacity("9G") == uint64_t{8} << 30);
  for (const char* text : {"G", "-1", "1.5G", "2 apples", "99999999999G"}) {
    CHECK_THROWS_AS(capacity(text), ValueError);
  }
}

TEST_CASE("vulkan: memory stays under WEFT_MEMORY_LIMIT while work is in flight") {
  const ScopedVariable limit("WEFT_MEMORY_LIMIT", "4M");
  for (const Target& gpu : vulkan_targets()) {
    const auto kept = gpu.zeros<uint32_t>(1 << 19);
    // A driver that reports no budget puts "at most" between the two.
    for (const char* part :
         {"vulkan:0 is out of memory: 3.0 MiB asked", "2.0 MiB free of 4.0 MiB"}) {
      CHECK_THROWS_WITH_AS(gpu.device->allocate(3 << 20), doctest::Contains(part), MemoryError);
    }
    const Compiled count = gpu.compile(1, [] {
      lang::Span::buffer(0, u32).atomic(lang::Atomic::add, 0, 1);
      lang::Span::buffer(1, u32).store(0, 1);
    });
    for (const uint32_t word : random_words(300)) {
      const auto passing = gpu.device->allocate(4 + word % (3 << 19));
      gpu.device->submit(std::array{count.dispatch(std::array{kept.get(), passing.get()})});
    }
    CHECK(gpu.download<uint32_t>(kept)[0] == 300);
    CHECK(gpu.device->memory().peak <= 4 << 20);
  }
}

TEST_CASE("vulkan: a compiled kernel is saved at once, and a damaged file is replaced") {
  const Scratch scratch;
  const ScopedVariable cache("WEFT_CACHE", scratch.path().string());
  const auto run = [] {
    const Target gpu = vulkan_targets().at(0);
    const auto out = gpu.zeros<uint32_t>(1);
    gpu.run(1, {1, 1, 1}, {out}, [] { lang::Span::buffer(0, u32).store(0, 9); });
    CHECK(gpu.download<uint32_t>(out)[0] == 9);
  };
  run();
  const fs::path file = fs::directory_iterator(scratch.path() / "vulkan")->path();
  const auto long_ago = fs::last_write_time(file) - std::chrono::hours(1);
  fs::last_write_time(file, long_ago);
  run();
  CHECK(fs::last_write_time(file) == long_ago);
  fs::resize_file(file, 30);
  run();
  CHECK(fs::file_size(file) > 30);
}

}  // namespace
}  // namespace weft::backend::testing
