#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "backend/cpu/device.h"

namespace weft::testing {

/// The CPU's back end, or a GPU that it simulates, for a test to override a part of.
class SpiedDevice : public backend::Device {
 public:
  explicit SpiedDevice(std::shared_ptr<backend::Device> inner = backend::cpu::open())
      : inner_(std::move(inner)) {}

  const DeviceInfo& info() const override { return inner_->info(); }
  const backend::Capabilities& capabilities() const override { return inner_->capabilities(); }
  MemoryUsage memory() const override { return inner_->memory(); }

  std::shared_ptr<backend::Buffer> allocate(uint64_t bytes) override {
    return inner_->allocate(bytes);
  }
  void write(backend::Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    inner_->write(buffer, offset, bytes);
  }
  std::shared_ptr<backend::Readback> read(backend::Buffer& buffer, uint64_t offset,
                                          uint64_t bytes) override {
    return inner_->read(buffer, offset, bytes);
  }
  std::vector<std::shared_ptr<backend::Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    return inner_->compile(kernels);
  }
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    return inner_->submit(dispatches);
  }
  bool wait(backend::Ticket, std::chrono::nanoseconds) override { return true; }
  void synchronize() override {}
  std::vector<double> submit_timed(std::span<const backend::Dispatch> dispatches) override {
    return inner_->submit_timed(dispatches);
  }

 private:
  std::shared_ptr<backend::Device> inner_;
};

}  // namespace weft::testing
