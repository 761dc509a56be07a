// A failure at each of the host's allocations in turn.

#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "backend/cpu/device.h"
#include "faults/workloads.h"
#include "ops/internals.h"
#include "weft/error.h"
#include "weft/ops.h"

namespace {

/// The allocation fails that finds this at 0, while it is armed.
thread_local int64_t allocations_to_pass = -1;
thread_local bool is_armed = false;

}  // namespace

void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (is_armed && allocations_to_pass-- == 0) return nullptr;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace weft::testing {
namespace {

void run_armed(const Step& step) {
  struct Disarm {
    ~Disarm() { is_armed = false; }
  };
  const Disarm afterwards;
  is_armed = true;
  step();
}

TEST_CASE("a failure at any of the host's allocations leaks nothing and gives no wrong number") {
  for (const Workload& workload : workloads()) {
    // The JSON library allocates in its destructors.
    if (workload.name == "generation") continue;
    int64_t allocation = 0;
    for (bool has_failed = true; has_failed; ++allocation) {
      INFO(workload.name, ", allocation ", allocation);
      const auto cpu = backend::cpu::open();
      allocations_to_pass = allocation;
      const Outcome outcome = run_with_retries(workload, Internals::adopt(cpu), run_armed);
      has_failed = allocations_to_pass < 0;
      CHECK((outcome == Outcome::right || (has_failed && outcome == Outcome::update_lost)));
      CHECK(cpu->memory().used == 0);
    }
    CHECK(allocation > 1);
  }
}

TEST_CASE("an evaluation that the host has no memory for is a MemoryError") {
  const Array x = asarray(std::vector<float>{1, 2}, Internals::adopt(backend::cpu::open())) * 2;
  allocations_to_pass = 10;
  CHECK_THROWS_AS(run_armed([&] { eval(x); }), MemoryError);
  CHECK(x.to_vector<float>() == std::vector<float>{2, 4});
}

}  // namespace
}  // namespace weft::testing
