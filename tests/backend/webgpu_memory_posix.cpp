#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "backend/harness.h"
#include "weft/error.h"

namespace weft::backend::testing {
namespace {

/// Lets the process map only `spare` more bytes, until the end of the scope. Linux only.
class ScopedAddressLimit {
 public:
  explicit ScopedAddressLimit(uint64_t spare) {
    uint64_t pages = 0;
    REQUIRE(std::ifstream("/proc/self/statm") >> pages);
    ::getrlimit(RLIMIT_AS, &previous_);
    const rlimit lowered{pages * ::sysconf(_SC_PAGESIZE) + spare, previous_.rlim_max};
    REQUIRE(::setrlimit(RLIMIT_AS, &lowered) == 0);
  }
  ScopedAddressLimit(const ScopedAddressLimit&) = delete;
  ScopedAddressLimit& operator=(const ScopedAddressLimit&) = delete;
  ~ScopedAddressLimit() { ::setrlimit(RLIMIT_AS, &previous_); }

 private:
  rlimit previous_{};
};

TEST_CASE("webgpu: an allocation that the driver refuses is a MemoryError") {
  const Target gpu = webgpu_targets().at(0);
  const auto kept = gpu.upload(std::vector<uint32_t>{7});
  CHECK(gpu.download<uint32_t>(kept)[0] == 7);
  // Only a software driver can be starved without starving the machine: its memory is the host's.
  if (gpu.device->info().kind == DeviceKind::software_gpu) {
    const ScopedAddressLimit limit(64 << 20);
    CHECK_THROWS_WITH_AS(gpu.device->allocate(128 << 20),
                         doctest::Contains("webgpu:0 is out of memory"), MemoryError);
  }
  CHECK(gpu.download<uint32_t>(kept)[0] == 7);
  CHECK_NOTHROW(gpu.device->allocate(128 << 20));
}

}  // namespace
}  // namespace weft::backend::testing
