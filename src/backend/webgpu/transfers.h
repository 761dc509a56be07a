#pragma once

#include <mutex>

#include "backend/webgpu/dispatcher.h"

namespace weft::backend::webgpu {

/// Moves bytes at any offset and of any length, where WebGPU moves only whole words. Thread-safe.
class Transfers {
 public:
  Transfers(Device& device, Gpu& gpu, Queue& queue, Dispatcher& dispatcher,
            BindGroups& bind_groups);

  void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes);
  /// The result holds `owner`, which must keep this object alive.
  std::shared_ptr<Readback> read(WGPUBufferImpl* buffer, uint64_t offset, uint64_t bytes,
                                 std::shared_ptr<Device> owner);

 private:
  struct Download;
  class PendingRead;

  void write_within_word(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes);
  const Program& patch_program();
  void forget_settled();

  Device& device_;
  Gpu& gpu_;
  Queue& queue_;
  Dispatcher& dispatcher_;
  BindGroups& bind_groups_;
  Pool downloads_;

  std::mutex mutex_;
  std::unique_ptr<Program> patch_;
  /// A buffer whose mapping was called off and asked for again may be mapped too early, so one
  /// that nobody will read still stays out of the pool until it settles.
  std::vector<std::shared_ptr<Download>> unsettled_;
};

}  // namespace weft::backend::webgpu
