// tests/cli measures the real back ends.

#include "weft/benchmark.h"

#include <doctest/doctest.h>

#include <cmath>
#include <set>

#include "ops/internals.h"
#include "support/spied_device.h"
#include "weft/error.h"

namespace weft::testing {
namespace {

/// Small buffers, and textures that take a millisecond a copy.
class SmallDevice final : public SpiedDevice {
 public:
  SmallDevice() { capabilities_.max_buffer_bytes = 1 << 20; }

  const backend::Capabilities& capabilities() const override { return capabilities_; }
  std::shared_ptr<backend::Buffer> allocate(uint64_t bytes) override {
    largest_buffer = std::max(largest_buffer, bytes);
    return SpiedDevice::allocate(bytes);
  }
  std::vector<std::shared_ptr<backend::Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    for (const lang::Kernel* kernel : kernels) {
      CHECK(kernel->single_use);
      CHECK(compiled.insert(lang::identity(*kernel)).second);
    }
    return SpiedDevice::compile(kernels);
  }
  std::optional<double> time_texture_copies(uint32_t side, uint32_t copies) override {
    texture_side = side;
    return 1e-3 * copies;
  }

  uint64_t largest_buffer = 0;
  uint32_t texture_side = 0;
  std::set<std::string> compiled;

 private:
  backend::Capabilities capabilities_ = SpiedDevice::capabilities();
};

TEST_CASE("measuring a device keeps to its limits, and misses the pool and the caches") {
  const auto small = std::make_shared<SmallDevice>();
  const Device device = Internals::adopt(small);
  {
    // A pool full of the size that the benchmark creates.
    std::vector<std::shared_ptr<backend::Buffer>> buffers(100);
    for (auto& buffer : buffers) buffer = small->allocate(1 << 16);
  }
  const DeviceBenchmark figures = benchmark_device(device);

  CHECK(small->largest_buffer == 1 << 20);
  CHECK(small->texture_side == 512);
  CHECK(*figures.texture_copy_bytes_per_s.value == doctest::Approx(2 * 4 * 512 * 512 / 1e-3));
  CHECK(figures.buffer_creation_seconds.method.find("64") != std::string::npos);
  CHECK(device.memory().peak >= (100 + 15) << 16);
  CHECK(small->compiled.size() >= 5);
  CHECK(device.memory().used == 0);
}

TEST_CASE("benchmark repeats a call, and refuses bad arguments") {
  const Device cpu = Device::open("cpu");
  int64_t calls = 0;
  const auto count = [&calls] { ++calls; };
  CHECK(benchmark(cpu, count, 0).seconds > 0);
  CHECK(calls > 8);
  CHECK_THROWS_AS(benchmark(cpu, count, -1), ValueError);
  CHECK_THROWS_AS(benchmark(cpu, count, std::nan("")), ValueError);
  CHECK_THROWS_AS(benchmark(cpu, {}), ValueError);
}

}  // namespace
}  // namespace weft::testing
