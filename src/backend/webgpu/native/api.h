#pragma once

// The functions of wgpu-native, found at run time. Several that its headers declare only abort, so
// check a new one against its source before listing it here.

#include <wgpu.h>

#include <functional>
#include <memory>
#include <string_view>

#include "backend/exit.h"
#include "backend/webgpu/native/panics.h"

// clang-format off
#define WEFT_WGPU_FUNCTIONS(X)                                                                     \
  X(wgpuCreateInstance) X(wgpuSetLogCallback) X(wgpuSetLogLevel)                                   \
  X(wgpuInstanceEnumerateAdapters) X(wgpuInstanceAddRef) X(wgpuInstanceRelease)                    \
  X(wgpuAdapterGetInfo) X(wgpuAdapterInfoFreeMembers) X(wgpuAdapterGetLimits)                      \
  X(wgpuAdapterGetFeatures) X(wgpuSupportedFeaturesFreeMembers) X(wgpuAdapterRequestDevice)        \
  X(wgpuAdapterAddRef) X(wgpuAdapterRelease)                                                       \
  X(wgpuDeviceGetFeatures) X(wgpuDeviceGetLimits) X(wgpuDeviceGetQueue) X(wgpuDevicePoll)          \
  X(wgpuDevicePushErrorScope) X(wgpuDevicePopErrorScope) X(wgpuDeviceAddRef) X(wgpuDeviceRelease)  \
  X(wgpuQueueWriteBuffer) X(wgpuQueueSubmitForIndex) X(wgpuQueueOnSubmittedWorkDone)               \
  X(wgpuQueueGetTimestampPeriod) X(wgpuQueueRelease)                                               \
  X(wgpuDeviceCreateBuffer) X(wgpuBufferGetSize) X(wgpuBufferGetUsage) X(wgpuBufferMapAsync)       \
  X(wgpuBufferGetConstMappedRange) X(wgpuBufferUnmap) X(wgpuBufferAddRef) X(wgpuBufferRelease)     \
  X(wgpuDeviceCreateTexture) X(wgpuTextureRelease) X(wgpuQueueWriteTexture)                        \
  X(wgpuDeviceCreateQuerySet) X(wgpuQuerySetRelease)                                               \
  X(wgpuDeviceCreateShaderModule) X(wgpuShaderModuleRelease)                                       \
  X(wgpuDeviceCreateBindGroupLayout) X(wgpuBindGroupLayoutRelease)                                 \
  X(wgpuDeviceCreatePipelineLayout) X(wgpuPipelineLayoutRelease)                                   \
  X(wgpuDeviceCreateComputePipeline) X(wgpuComputePipelineRelease)                                 \
  X(wgpuDeviceCreateBindGroup) X(wgpuBindGroupRelease)                                             \
  X(wgpuDeviceCreateCommandEncoder) X(wgpuCommandEncoderBeginComputePass)                          \
  X(wgpuCommandEncoderCopyBufferToBuffer) X(wgpuCommandEncoderCopyTextureToTexture)                \
  X(wgpuCommandEncoderResolveQuerySet) X(wgpuCommandEncoderFinish) X(wgpuCommandEncoderRelease)    \
  X(wgpuComputePassEncoderSetPipeline) X(wgpuComputePassEncoderSetBindGroup)                       \
  X(wgpuComputePassEncoderDispatchWorkgroups) X(wgpuComputePassEncoderEnd)                         \
  X(wgpuComputePassEncoderRelease) X(wgpuCommandBufferRelease)
// clang-format on

namespace weft::backend::webgpu::native {

/// Gives the address of a function by its name, or null.
using FindFunction = std::function<void*(const char* name)>;

struct Api {
  /// Opens `WEFT_WGPU_NATIVE`, else the library that came with Weft. Throws DeviceError.
  Api();
  /// Throws DeviceError, naming `origin`, unless it is the release that Weft was built for.
  Api(FindFunction finder, std::string_view origin);

  FindFunction find;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared.
#define WEFT_DECLARE(name) decltype(&::name) name = nullptr;
  WEFT_WGPU_FUNCTIONS(WEFT_DECLARE)
#undef WEFT_DECLARE
};

/// Takes over one reference to `object`.
template <class T>
std::shared_ptr<T> own(T* object, void (*release)(T*)) {
  return {object, [release](T* last) {
            if (process_is_exiting()) return abandon(last);
            release_object([&] { release(last); });
          }};
}

/// Adds a reference to an object of the application's.
template <class T>
std::shared_ptr<T> share(T* object, void (*add_reference)(T*), void (*release)(T*)) {
  add_reference(object);
  return own(object, release);
}

inline WGPUStringView to_wgpu(std::string_view text) { return {text.data(), text.size()}; }

inline std::string_view from_wgpu(WGPUStringView text) {
  if (text.data == nullptr) return {};
  return text.length == WGPU_STRLEN ? text.data : std::string_view(text.data, text.length);
}

}  // namespace weft::backend::webgpu::native
