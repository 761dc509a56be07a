#pragma once

// Sharing a Vulkan device and its buffers with an application. docs/sharing-a-device.md has the
// rules. These functions raise DeviceError for a device of another back end.

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "weft/array.h"

namespace weft::vulkan {

/// The entry point of the Vulkan loader, for programs that do not link to one. Raises DeviceError
/// if there is none.
PFN_vkGetInstanceProcAddr loader();

struct Handles {
  /// Weft links to no loader, and finds every function through this one.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// Weft holds this while it submits to `queue`, and so must the application. Do not call Weft
  /// while holding it. `adopt` makes one if it is null.
  std::shared_ptr<std::mutex> queue_mutex;
};

/// Valid while `device` or one of its arrays lives.
Handles handles(const Device& device);

struct AdoptOptions {
  std::string label;                        ///< Names the device in errors.
  std::optional<uint64_t> memory_cap = {};  ///< The most bytes that Weft's buffers may take.
};

/// Runs Weft on the application's device. `api_version` is the one that its instance asked for, and
/// `created_with` is what it gave to vkCreateDevice. Weft uses only what those enable, and raises
/// DeviceError with a list of what it needs besides. It destroys none of the handles, which must
/// outlive the result, its copies and its arrays.
Device adopt(const Handles& handles, uint32_t api_version, const VkDeviceCreateInfo& created_with,
             const AdoptOptions& options = {});

/// A timeline semaphore and one of its values.
struct TimelinePoint {
  VkSemaphore semaphore = VK_NULL_HANDLE;
  uint64_t value = 0;
};

/// Submits the work queued so far, and gives the point that it reaches when done. Only Weft signals
/// that semaphore.
TimelinePoint submit(const Device& device);

/// Makes all work queued after this call wait, on the device, for the application's `point`.
void wait_for(const Device& device, TimelinePoint point);

/// A buffer of the application's that is bound to memory, as its VkBufferCreateInfo described it.
struct BufferInfo {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize size = 0;
  VkBufferUsageFlags usage = 0;  ///< Must have SHADER_DEVICE_ADDRESS and TRANSFER_SRC.
};

/// The row-major elements at `offset` as an array, with no copy. Only `copy_into` writes them, and
/// each operation on them is queued at once. `offset` is a multiple of 16 bytes, and the buffer
/// goes on to the next such multiple after the last element.
Array wrap(const Device& device, const BufferInfo& buffer, VkDeviceSize offset, const Shape& shape,
           DType dtype);

/// An array's elements in row-major order, for the application to read but not to write. The buffer
/// has the usages STORAGE_BUFFER, SHADER_DEVICE_ADDRESS, TRANSFER_SRC and TRANSFER_DST, unless it
/// is the application's own.
struct ExposedBuffer {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceSize size = 0;
  VkDeviceAddress address = 0;  ///< Of the first element.
  TimelinePoint ready;          ///< Wait for this before reading.
  /// Keeps the buffer alive and unchanged. Hold it until the work that reads it has finished.
  std::shared_ptr<const void> owner;
};

/// Evaluates `array` and raises what a read of it would. Only a view that is not row-major is
/// copied. Raises ValueError if the array is empty or does not fit in one buffer.
ExposedBuffer expose(const Array& array);

}  // namespace weft::vulkan
