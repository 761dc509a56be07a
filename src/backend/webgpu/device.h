#pragma once

#include <atomic>
#include <mutex>

#include "backend/host_clock.h"
#include "backend/webgpu/transfers.h"

namespace weft::backend::webgpu {

class WebGpuDevice final : public Device, public std::enable_shared_from_this<WebGpuDevice> {
 public:
  /// `info` has the limits and features that `gpu` was opened with.
  static std::shared_ptr<WebGpuDevice> create(std::unique_ptr<Gpu> gpu, DeviceInfo info,
                                              std::optional<uint64_t> memory_cap);
  ~WebGpuDevice() override;

  const DeviceInfo& info() const override { return info_; }
  const Capabilities& capabilities() const override { return capabilities_; }
  bool is_lost() const override { return gpu_->is_lost(); }
  MemoryUsage memory() const override { return buffers_.usage(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override;
  void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override;
  std::shared_ptr<Readback> read(Buffer& buffer, uint64_t offset, uint64_t bytes) override;
  std::vector<std::shared_ptr<Program>> compile(
      std::span<const lang::Kernel* const> kernels) override;

  Ticket submit(std::span<const Dispatch> dispatches) override;
  bool wait(Ticket ticket, std::chrono::nanoseconds timeout) override;
  void synchronize() override { queue_.synchronize(); }

  std::vector<double> submit_timed(std::span<const Dispatch> dispatches) override;
  std::optional<double> time_texture_copies(uint32_t side, uint32_t copies) override;

  Gpu& gpu() { return *gpu_; }
  /// For a binding that learns of a lack of memory only later.
  void trim() { buffers_.trim(); }
  /// A part of an application's storage buffer, which goes on to a multiple of 16 bytes.
  std::shared_ptr<Buffer> borrow(GpuBuffer buffer, uint64_t offset, uint64_t bytes);

 private:
  WebGpuDevice(std::unique_ptr<Gpu> gpu, DeviceInfo info, std::optional<uint64_t> memory_cap);

  std::unique_ptr<Block> new_block(uint64_t bytes);
  std::vector<double> time_by_timestamps(std::span<const Dispatch> dispatches);

  // Locks are taken in the order: a pool's, the dispatcher's, the queue's, the binding's.
  std::unique_ptr<Gpu> gpu_;
  DeviceInfo info_;
  Capabilities capabilities_;
  BindGroups bind_groups_;
  Queue queue_{*gpu_};
  Dispatcher dispatcher_{*this, *gpu_, queue_, bind_groups_};
  Transfers transfers_{*this, *gpu_, queue_, dispatcher_, bind_groups_};
  /// The pool has dropped a buffer, whose memory stays taken until the work on it is done.
  std::atomic<bool> dropped_buffer_ = false;
  Pool buffers_;
  HostClock host_clock_{*this};
};

}  // namespace weft::backend::webgpu
