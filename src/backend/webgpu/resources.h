#pragma once

// The buffers and programs that a WebGPU device hands out.

#include <utility>

#include "backend/gpu_rules.h"
#include "backend/pool.h"
#include "backend/webgpu/bind_groups.h"
#include "lang/raw.h"

namespace weft::backend::webgpu {

/// A run of a WebGPU buffer: the whole of one of Weft's, or a part of an application's.
class Range final : public Block {
 public:
  Range(GpuBuffer own, uint64_t bytes, std::function<void(const Range&)> on_destruction)
      : Block(bytes), buffer_(std::move(own)), on_destruction_(std::move(on_destruction)) {}
  Range(GpuBuffer borrowed, uint64_t offset, uint64_t bytes)
      : Block(bytes), buffer_(std::move(borrowed)), offset_(offset), borrowed_(true) {}
  ~Range() override {
    if (on_destruction_) on_destruction_(*this);
  }

  bool is_borrowed() const { return borrowed_; }
  WGPUBufferImpl* buffer() const { return buffer_.get(); }
  uint64_t offset() const { return offset_; }

 private:
  GpuBuffer buffer_;
  uint64_t offset_ = 0;
  bool borrowed_ = false;
  std::function<void(const Range&)> on_destruction_;
};

class WebGpuBuffer final : public Buffer {
 public:
  WebGpuBuffer(uint64_t bytes, std::shared_ptr<Device> device, std::shared_ptr<const Block> range)
      : Buffer(bytes), device_(std::move(device)), range_(std::move(range)) {}

  static const Range& range_of(const Buffer& buffer) {
    return static_cast<const Range&>(*static_cast<const WebGpuBuffer&>(buffer).range_);
  }

 private:
  std::shared_ptr<Device> device_;
  std::shared_ptr<const Block> range_;
};

/// The most that the params of one submission, and so of one kernel, may take.
inline constexpr uint64_t max_params_bytes = 256 << 10;

struct CompiledKernel {
  Signature signature;
  Pipeline pipeline;
  std::vector<uint32_t> bindings;  ///< The buffers that it touches.
  uint32_t uniform_bytes = 0;
  uint32_t params_binding = 0;
  std::shared_ptr<const lang::RawShader> raw;  ///< Its bindings stand in for `bindings`.
};

class WebGpuProgram final : public Program {
 public:
  /// `device` is null for a program that the device itself keeps.
  WebGpuProgram(CompiledKernel kernel, std::shared_ptr<Device> device, BindGroups& bind_groups)
      : device_(std::move(device)), kernel_(std::move(kernel)), bind_groups_(bind_groups) {}
  ~WebGpuProgram() override { bind_groups_.forget(&kernel_); }

  static const CompiledKernel& kernel_of(const Dispatch& dispatch) {
    return static_cast<const WebGpuProgram&>(*dispatch.program).kernel_;
  }

 private:
  std::shared_ptr<Device> device_;
  CompiledKernel kernel_;
  BindGroups& bind_groups_;
};

}  // namespace weft::backend::webgpu
