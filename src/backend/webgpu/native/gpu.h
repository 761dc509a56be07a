#pragma once

#include <atomic>

#include "backend/webgpu/gpu.h"
#include "backend/webgpu/native/connection.h"

namespace weft::backend::webgpu::native {

class NativeGpu final : public Gpu {
 public:
  explicit NativeGpu(Connection connection);

  const Connection& connection() const { return connection_; }
  WGPUQueue queue() const { return queue_.get(); }

  lang::wgsl::Dialect::Compiler shader_compiler() const override {
    return lang::wgsl::Dialect::Compiler::naga;
  }
  double seconds_per_timestamp() const override;

  GpuBuffer create_buffer(uint64_t bytes, Usage usage) override;
  Texture create_texture(uint32_t side) override;
  QuerySet create_timestamps(uint32_t count) override;
  std::vector<Pipeline> create_pipelines(std::span<const PipelineSource> sources) override;
  BindGroup create_bind_group(const Pipeline& pipeline, std::span<const Binding> bindings) override;

  void check_not_destroyed(WGPUBuffer buffer) override;

  void write(WGPUBuffer buffer, uint64_t offset, std::span<const std::byte> bytes) override;
  Ticket submit(std::span<const Command> commands) override;
  std::unique_ptr<Mapping> map(WGPUBuffer buffer, uint64_t bytes, Ticket ticket) override;

  bool is_lost() const override { return *connection_.lost; }
  Ticket finished() override;
  void wait(Ticket ticket) override;

 private:
  std::shared_ptr<WGPUBindGroupLayoutImpl> create_layout(std::span<const Slot> slots) const;
  Pipeline create_pipeline(const PipelineSource& source) const;
  void note_when_done(Ticket ticket);

  Connection connection_;
  const Api& api_ = connection_.api;
  WGPUDevice device_ = connection_.device.get();
  std::shared_ptr<WGPUQueueImpl> queue_;
  /// Shared with callbacks, which an application's device may run after this object is gone.
  std::shared_ptr<std::atomic<Ticket>> finished_ = std::make_shared<std::atomic<Ticket>>(0);
  std::atomic<Ticket> submitted_ = 0;
  ExitHook exit_hook_;
};

}  // namespace weft::backend::webgpu::native
