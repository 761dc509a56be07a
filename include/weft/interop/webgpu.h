#pragma once

// Sharing a WebGPU device and its buffers with an application that uses wgpu-native 27.
// docs/sharing-a-device.md has the rules. These functions raise DeviceError for a device of another
// back end.

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "weft/array.h"

// The same types as in webgpu.h, which may be included before this or after it.
using WGPUAdapter = struct WGPUAdapterImpl*;
using WGPUBuffer = struct WGPUBufferImpl*;
using WGPUDevice = struct WGPUDeviceImpl*;
using WGPUInstance = struct WGPUInstanceImpl*;
using WGPUQueue = struct WGPUQueueImpl*;

namespace weft::webgpu {

struct Handles {
  /// Gives a function of wgpu-native by its name, or null. Weft links to no WebGPU library, and
  /// finds every function through this one. If it is empty, `adopt` opens the shared library as
  /// Weft does for its own devices.
  std::function<void*(const char* name)> find_function;
  WGPUInstance instance = nullptr;  ///< `adopt` does not need it.
  WGPUAdapter adapter = nullptr;
  WGPUDevice device = nullptr;
  WGPUQueue queue = nullptr;  ///< `adopt` does not need it.
  /// A device has one stack of error scopes, and Weft holds this while it has some open. So must an
  /// application that uses the device on another thread. Do not call Weft while holding it. `adopt`
  /// makes one if it is null.
  std::shared_ptr<std::mutex> device_mutex;
};

/// Valid while `device` or one of its arrays lives. No reference is added for the caller.
Handles handles(const Device& device);

struct AdoptOptions {
  std::string label;                        ///< Names the device in errors.
  std::optional<uint64_t> memory_cap = {};  ///< The most bytes that Weft's buffers may take.
};

/// Runs Weft on the application's device, within the limits and features that it was opened with.
/// Weft keeps references of its own to the handles, and never destroys the device.
Device adopt(const Handles& handles, const AdoptOptions& options = {});

/// The row-major elements at `offset` as an array, with no copy. Weft keeps a reference to the
/// buffer, writes to it only in `copy_into`, and queues each operation on it at once. The buffer
/// must belong to this device, be unmapped, and have the usages Storage and CopySrc. `offset` is a
/// multiple of 16 bytes and of `limit::min_storage_buffer_offset_alignment`, and the buffer goes on
/// to the next multiple of 16 after the last element.
Array wrap(const Device& device, WGPUBuffer buffer, uint64_t offset, const Shape& shape,
           DType dtype);

/// An array's elements in row-major order, for the application to read but not to write. The buffer
/// has the usages Storage, CopySrc and CopyDst, unless it is the application's own.
struct ExposedBuffer {
  WGPUBuffer buffer = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
  /// Keeps the buffer alive and unchanged. Hold it until the work that reads it is submitted.
  std::shared_ptr<const void> owner;
};

/// Evaluates `array` and raises what a read of it would. Whatever is submitted to the queue after
/// this call sees the elements. Only a view that is not row-major is copied. Raises ValueError if
/// the array is empty or does not fit in one buffer.
ExposedBuffer expose(const Array& array);

}  // namespace weft::webgpu
