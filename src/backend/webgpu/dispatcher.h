#pragma once

#include <mutex>

#include "backend/webgpu/queue.h"
#include "backend/webgpu/resources.h"

namespace weft::backend::webgpu {

/// Turns dispatches into launches and their params. WebGPU puts in the barriers. Thread-safe.
class Dispatcher {
 public:
  Dispatcher(const Device& device, Gpu& gpu, Queue& queue, BindGroups& bind_groups);

  /// With `timestamps`, dispatch i writes its start at 2i, and its end after that.
  Ticket submit(std::span<const Dispatch> dispatches, WGPUQuerySetImpl* timestamps = nullptr);

 private:
  Ticket launch_all(std::span<const Dispatch> dispatches, WGPUQuerySetImpl* timestamps);
  BindGroup bind(const CompiledKernel& kernel, std::span<Buffer* const> buffers);
  BindGroup bind_raw(const CompiledKernel& kernel, const Dispatch& dispatch,
                     uint32_t params_offset);
  uint32_t place_params(const CompiledKernel& kernel, std::span<const uint32_t> params);
  Ticket flush();

  const Device& device_;
  Gpu& gpu_;
  Queue& queue_;
  BindGroups& bind_groups_;
  uint64_t params_alignment_;
  /// Writes take their turn in the queue, so each submission fills this from the start.
  GpuBuffer params_buffer_;

  std::mutex mutex_;
  std::vector<Command> launches_;
  std::vector<uint32_t> params_;
  BindGroups::Parts parts_;
  bool has_flushed_ = false;  ///< In this call of `submit`.
};

}  // namespace weft::backend::webgpu
