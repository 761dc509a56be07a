#include "backend/webgpu/native/sharing.h"

#include "backend/restrictions.h"
#include "backend/webgpu/native/gpu.h"
#include "backend/webgpu/native/report.h"
#include "backend/webgpu/webgpu.h"
#include "core/format.h"

namespace weft::backend::webgpu::native {
namespace {

const NativeGpu& gpu_of(WebGpuDevice& device) { return static_cast<NativeGpu&>(device.gpu()); }

Connection connect(const weft::webgpu::Handles& handles) {
  if (handles.adapter == nullptr || handles.device == nullptr) {
    fail<ValueError>("adopt: the adapter or the device is null. Give both.");
  }
  Connection connection{
      .api =
          handles.find_function ? Api(handles.find_function, "the application's library") : Api(),
      .mutex = handles.device_mutex ? handles.device_mutex : std::make_shared<std::mutex>()};
  const Api& api = connection.api;
  if (handles.instance != nullptr) {
    connection.instance = share(handles.instance, api.wgpuInstanceAddRef, api.wgpuInstanceRelease);
  }
  connection.adapter = share(handles.adapter, api.wgpuAdapterAddRef, api.wgpuAdapterRelease);
  connection.device = share(handles.device, api.wgpuDeviceAddRef, api.wgpuDeviceRelease);
  return connection;
}

/// wgpu-native takes another instance's buffer for whichever of this one's has the same number, and
/// aborts if a mapped one is submitted. It has no query for either. But unmapping fails only on an
/// unmapped buffer, and that error goes to the buffer's own device.
bool is_own_and_unmapped(const Connection& connection, WGPUBuffer buffer) {
  try {
    connection.checked("unmap a buffer", [&] { connection.api.wgpuBufferUnmap(buffer); });
    return false;
  } catch (const DeviceError&) {
    return true;
  }
}

}  // namespace

weft::webgpu::Handles handles(WebGpuDevice& device) {
  const Connection& connection = gpu_of(device).connection();
  return {connection.api.find,     connection.instance.get(), connection.adapter.get(),
          connection.device.get(), gpu_of(device).queue(),    connection.mutex};
}

std::shared_ptr<WebGpuDevice> adopt(const weft::webgpu::Handles& handles,
                                    const weft::webgpu::AdoptOptions& options) {
  Connection connection = connect(handles);
  DeviceInfo info = describe(connection.api, handles.adapter, handles.device);
  complete_from_vulkan(std::array{&info});
  Restrictions(requested_restrictions()).apply(info);
  info.label = options.label;
  info.id = "webgpu:adopted";
  connection.name = name_with_label(info);
  const auto cap = options.memory_cap;
  return WebGpuDevice::create(std::make_unique<NativeGpu>(std::move(connection)), std::move(info),
                              cap);
}

ForeignBuffer share_buffer(WebGpuDevice& device, WGPUBuffer buffer, uint64_t offset) {
  if (buffer == nullptr) fail<ValueError>("wrap: the buffer is null.");
  const Api& api = gpu_of(device).connection().api;
  const WGPUBufferUsage needed = WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc;
  if ((api.wgpuBufferGetUsage(buffer) & needed) != needed) {
    fail<ValueError>("wrap: the buffer lacks a usage. Create it with Storage and CopySrc.");
  }
  const uint64_t alignment = device.info().limits.at(limit::min_storage_buffer_offset_alignment);
  if (offset % alignment != 0) {
    fail<ValueError>(
        "wrap: offset {} is not a multiple of {} bytes, which {} needs to bind it. Wrap from an "
        "earlier one, and slice the array.",
        offset, alignment, device.info().id);
  }
  if (!is_own_and_unmapped(gpu_of(device).connection(), buffer)) {
    fail<ValueError>(
        "wrap: the buffer was still mapped, or does not belong to {}. Unmap it first, or adopt the "
        "device that made it.",
        device.info().id);
  }
  return {share(buffer, api.wgpuBufferAddRef, api.wgpuBufferRelease),
          api.wgpuBufferGetSize(buffer)};
}

}  // namespace weft::backend::webgpu::native
