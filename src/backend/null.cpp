#include "backend/null.h"

#include <atomic>

#include "backend/pool.h"
#include "core/format.h"

namespace weft::backend {
namespace {

constexpr uint64_t pretended_memory = uint64_t{1} << 40;

class NullBuffer final : public Buffer {
 public:
  NullBuffer(uint64_t bytes, std::shared_ptr<Pool> pool)
      : Buffer(bytes), pool_(std::move(pool)), lease_(pool_->acquire(bytes)) {}

 private:
  std::shared_ptr<Pool> pool_;
  Pool::Lease lease_;
};

class NullDevice final : public Device {
 public:
  explicit NullDevice(Capabilities capabilities) : capabilities_(std::move(capabilities)) {}

  const DeviceInfo& info() const override { return info_; }
  const Capabilities& capabilities() const override { return capabilities_; }
  MemoryUsage memory() const override { return pool_->usage(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    return std::make_shared<NullBuffer>(bytes, pool_);
  }
  void write(Buffer&, uint64_t, std::span<const std::byte>) override {}
  std::shared_ptr<Readback> read(Buffer&, uint64_t, uint64_t) override {
    fail<DeviceError>("The null device computes nothing, so it cannot be read. Use a real one.");
  }

  std::vector<std::shared_ptr<Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    return {kernels.size(), std::make_shared<Program>()};
  }

  Ticket submit(std::span<const Dispatch>) override { return ++tickets_; }
  bool wait(Ticket, std::chrono::nanoseconds) override { return true; }
  void synchronize() override {}
  std::vector<double> submit_timed(std::span<const Dispatch> dispatches) override {
    return std::vector<double>(dispatches.size());
  }

 private:
  DeviceInfo info_{.id = "null",
                   .name = "Null device",
                   .kind = DeviceKind::virtual_gpu,
                   .driver = "Weft",
                   .memory_bytes = pretended_memory};
  Capabilities capabilities_;
  std::shared_ptr<Pool> pool_ = std::make_shared<Pool>(
      info_.id, pretended_memory,
      Pool::Source{.allocate = [](uint64_t bytes) { return std::make_unique<Block>(bytes); },
                   .available = [] { return pretended_memory; }});
  std::atomic<Ticket> tickets_ = 0;
};

}  // namespace

std::shared_ptr<Device> open_null(Capabilities capabilities) {
  return std::make_shared<NullDevice>(std::move(capabilities));
}

}  // namespace weft::backend
