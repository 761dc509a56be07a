#include "backend/webgpu/native/encoder.h"

namespace weft::backend::webgpu::native {
namespace {

class Encoder {
 public:
  Encoder(const Api& api, WGPUDevice device)
      : api_(api),
        encoder_(own(api.wgpuDeviceCreateCommandEncoder(device, nullptr),
                     api.wgpuCommandEncoderRelease)) {}

  void operator()(const Launch& launch) {
    if (launch.timestamps != nullptr) {
      const WGPUComputePassTimestampWrites writes{launch.timestamps, launch.first_timestamp,
                                                  launch.first_timestamp + 1};
      begin_pass(&writes);
    } else if (!pass_) {
      begin_pass(nullptr);
    }
    const auto [x, y, z] = launch.groups;
    api_.wgpuComputePassEncoderSetPipeline(pass_.get(), launch.pipeline);
    api_.wgpuComputePassEncoderSetBindGroup(pass_.get(), 0, launch.arguments.get(), 1,
                                            &launch.params_offset);
    api_.wgpuComputePassEncoderDispatchWorkgroups(pass_.get(), x, y, z);
    if (launch.timestamps != nullptr) end_pass();
  }

  void operator()(const CopyBuffer& copy) {
    end_pass();
    api_.wgpuCommandEncoderCopyBufferToBuffer(encoder_.get(), copy.source, copy.offset, copy.target,
                                              0, copy.bytes);
  }

  void operator()(const CopyTexture& copy) {
    end_pass();
    const WGPUTexelCopyTextureInfo source{.texture = copy.source, .aspect = WGPUTextureAspect_All};
    const WGPUTexelCopyTextureInfo target{.texture = copy.target, .aspect = WGPUTextureAspect_All};
    const WGPUExtent3D size{copy.side, copy.side, 1};
    api_.wgpuCommandEncoderCopyTextureToTexture(encoder_.get(), &source, &target, &size);
  }

  void operator()(const ResolveTimestamps& resolve) {
    end_pass();
    api_.wgpuCommandEncoderResolveQuerySet(encoder_.get(), resolve.source, 0, resolve.count,
                                           resolve.target, 0);
  }

  std::shared_ptr<WGPUCommandBufferImpl> finish() {
    end_pass();
    return own(api_.wgpuCommandEncoderFinish(encoder_.get(), nullptr),
               api_.wgpuCommandBufferRelease);
  }

 private:
  void begin_pass(const WGPUComputePassTimestampWrites* timestamps) {
    end_pass();
    const WGPUComputePassDescriptor descriptor{.timestampWrites = timestamps};
    pass_ = own(api_.wgpuCommandEncoderBeginComputePass(encoder_.get(), &descriptor),
                api_.wgpuComputePassEncoderRelease);
  }

  void end_pass() {
    if (pass_) api_.wgpuComputePassEncoderEnd(pass_.get());
    pass_.reset();
  }

  const Api& api_;
  std::shared_ptr<WGPUCommandEncoderImpl> encoder_;
  std::shared_ptr<WGPUComputePassEncoderImpl> pass_;
};

}  // namespace

std::shared_ptr<WGPUCommandBufferImpl> encode(const Api& api, WGPUDevice device,
                                              std::span<const Command> commands) {
  Encoder encoder(api, device);
  for (const Command& command : commands) std::visit(encoder, command);
  return encoder.finish();
}

}  // namespace weft::backend::webgpu::native
