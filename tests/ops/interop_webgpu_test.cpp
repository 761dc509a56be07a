// Plays an application that calls wgpu-native itself.

#include <doctest/doctest.h>
#include <wgpu.h>

#include <cstring>

#include "weft/interop/webgpu.h"
#include "weft/weft.h"

#define WGPU(name) reinterpret_cast<decltype(&(name))>(application.handles.find_function(#name))

namespace weft {
namespace {

using doctest::Contains;
using Floats = std::vector<float>;
using Buffer = std::shared_ptr<WGPUBufferImpl>;

constexpr WGPUCallbackMode spontaneous = WGPUCallbackMode_AllowSpontaneous;
const WGPUBufferUsage shareable =
    WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst;

struct Application {
  webgpu::Handles handles;
  std::shared_ptr<WGPUDeviceImpl> device;
  std::shared_ptr<WGPUQueueImpl> queue;
  std::shared_ptr<int> uncaptured_errors = std::make_shared<int>(0);
};

Application on_wefts_device() { return {.handles = webgpu::handles(Device::open("webgpu"))}; }

/// A device with WebGPU's default limits and no optional feature.
Application on_its_own_device() {
  Application application = on_wefts_device();
  webgpu::Handles& handles = application.handles;
  const WGPUDeviceDescriptor descriptor{
      .deviceLostCallbackInfo = {.mode = spontaneous},
      .uncapturedErrorCallbackInfo = {
          .callback = [](const WGPUDevice*, WGPUErrorType, WGPUStringView, void* errors,
                         void*) { ++*static_cast<int*>(errors); },
          .userdata1 = application.uncaptured_errors.get()}};
  const auto keep = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView, void* to,
                       void*) { *static_cast<WGPUDevice*>(to) = device; };
  WGPU(wgpuAdapterRequestDevice)(
      handles.adapter, &descriptor,
      {.mode = spontaneous, .callback = keep, .userdata1 = static_cast<void*>(&handles.device)});
  REQUIRE(handles.device != nullptr);
  handles.queue = WGPU(wgpuDeviceGetQueue)(handles.device);
  handles.device_mutex = nullptr;
  application.device = {handles.device, WGPU(wgpuDeviceRelease)};
  application.queue = {handles.queue, WGPU(wgpuQueueRelease)};
  return application;
}

Buffer create_buffer(const Application& application, uint64_t bytes, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  return {WGPU(wgpuDeviceCreateBuffer)(application.handles.device, &descriptor),
          WGPU(wgpuBufferRelease)};
}

void write(const Application& application, const Buffer& buffer, uint64_t offset,
           const Floats& values) {
  WGPU(wgpuQueueWriteBuffer)(application.handles.queue, buffer.get(), offset, values.data(),
                             4 * values.size());
}

Floats read(const Application& application, const webgpu::ExposedBuffer& exposed) {
  const webgpu::Handles& handles = application.handles;
  const Buffer host =
      create_buffer(application, exposed.size, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  WGPUCommandEncoder encoder = WGPU(wgpuDeviceCreateCommandEncoder)(handles.device, nullptr);
  WGPU(wgpuCommandEncoderCopyBufferToBuffer)(encoder, exposed.buffer, exposed.offset, host.get(), 0,
                                             exposed.size);
  WGPUCommandBuffer commands = WGPU(wgpuCommandEncoderFinish)(encoder, nullptr);
  WGPU(wgpuQueueSubmit)(handles.queue, 1, &commands);
  WGPU(wgpuCommandBufferRelease)(commands);
  WGPU(wgpuCommandEncoderRelease)(encoder);

  WGPU(wgpuBufferMapAsync)(
      host.get(), WGPUMapMode_Read, 0, exposed.size,
      {.mode = spontaneous, .callback = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {}});
  WGPU(wgpuDevicePoll)(handles.device, 1, nullptr);
  Floats values(exposed.size / 4);
  std::memcpy(values.data(), WGPU(wgpuBufferGetConstMappedRange)(host.get(), 0, exposed.size),
              exposed.size);
  return values;
}

TEST_CASE("webgpu interop: buffers cross both ways with no copy, on either side's device") {
  bool adopted = false;
  SUBCASE("Weft's") {}
  SUBCASE("the application's") { adopted = true; }
  const Application application = adopted ? on_its_own_device() : on_wefts_device();
  const Device device = adopted ? webgpu::adopt(application.handles) : Device::open("webgpu");
  CHECK(webgpu::handles(device).device == application.handles.device);

  Buffer buffer = create_buffer(application, 256 + 32, shareable);
  write(application, buffer, 256, {1, 2, 3, 4, 5, 6});
  const uint64_t used = device.memory().used;
  const Array x = webgpu::wrap(device, buffer.get(), 256, {2, 3}, f32);
  CHECK(device.memory().used == used);
  CHECK(webgpu::expose(x).buffer == buffer.get());
  CHECK(webgpu::expose(x).offset == 256);

  const Array doubled = x * 2;
  write(application, buffer, 256, {-1});
  buffer.reset();
  CHECK(read(application, webgpu::expose(doubled)) == Floats{2, 4, 6, 8, 10, 12});
  CHECK(x.to_vector<float>() == Floats{-1, 2, 3, 4, 5, 6});
  CHECK(read(application, webgpu::expose(matrix_transpose(doubled))) == Floats{2, 8, 4, 10, 6, 12});
  CHECK(*application.uncaptured_errors == 0);
}

TEST_CASE("webgpu interop: copy_into stores into the application's buffer") {
  const Application application = on_wefts_device();
  const Buffer buffer = create_buffer(application, 16, shareable);
  write(application, buffer, 0, {1, 2, 3, 4});
  const Array x = webgpu::wrap(Device::open("webgpu"), buffer.get(), 0, {4}, f32);
  Array tail = slice(x, 0, 1, 4);
  copy_into(tail, slice(x, 0, 0, 3));
  CHECK(webgpu::expose(x).buffer == buffer.get());
  CHECK(read(application, webgpu::expose(x)) == Floats{1, 1, 2, 3});
}

TEST_CASE("webgpu interop: an exposed upload is visible, and stays unchanged while it is held") {
  const Application application = on_wefts_device();
  const Device device = Device::open("webgpu");
  Array x = asarray(Floats{1, 2, 3, 4}, device);
  const webgpu::ExposedBuffer exposed = webgpu::expose(x);
  CHECK(read(application, exposed) == Floats{1, 2, 3, 4});
  x = x + 1;
  CHECK(x.to_vector<float>() == Floats{2, 3, 4, 5});
  CHECK(read(application, exposed) == Floats{1, 2, 3, 4});
}

TEST_CASE("webgpu interop: an adopted device has the application's limits, and outlives Weft") {
  const Application application = on_its_own_device();
  {
    const Device device =
        webgpu::adopt(application.handles, {.label = "editor", .memory_cap = 1 << 20});
    CHECK(device.info().features.empty());
    CHECK(device.info().limit(limit::max_storage_buffers_per_shader_stage) == 8);
    CHECK(sum(asarray(Floats(1000, 0.5F), device)).to_vector<float>() == Floats{500});
    CHECK_THROWS_WITH_AS(asarray(Floats(1 << 20, 1), device), Contains("editor"), MemoryError);
  }
  const Buffer buffer = create_buffer(application, 16, shareable);
  write(application, buffer, 0, {7});
  CHECK(read(application, {buffer.get(), 0, 4}) == Floats{7});
  CHECK(*application.uncaptured_errors == 0);
}

TEST_CASE("webgpu interop: what the application destroys becomes a DeviceError") {
  const Application application = on_its_own_device();
  const Device device = webgpu::adopt(application.handles);
  const Buffer buffer = create_buffer(application, 16, shareable);
  const Array x = webgpu::wrap(device, buffer.get(), 0, {4}, f32);
  CHECK((x + 1).to_vector<float>() == Floats(4, 1));

  WGPU(wgpuBufferDestroy)(buffer.get());
  CHECK_THROWS_WITH_AS((x + 1).to_vector<float>(), Contains("destroyed"), DeviceError);
  CHECK_THROWS_WITH_AS(x.to_vector<float>(), Contains("destroyed"), DeviceError);
  const Array y = asarray(Floats{1, 2}, device);
  CHECK((y + 1).to_vector<float>() == Floats{2, 3});

  WGPU(wgpuDeviceDestroy)(application.handles.device);
  CHECK_THROWS_WITH_AS((y + 1).to_vector<float>(), Contains("was lost"), DeviceError);
  CHECK(*application.uncaptured_errors == 0);
}

TEST_CASE("webgpu interop: a buffer of another device is refused") {
  const Application application = on_its_own_device();
  const Buffer buffer = create_buffer(application, 16, shareable);
  const Device same_instance = Device::open("webgpu");
  const Device other_instance = DeviceBuilder().device("webgpu").build();
  for (const Device& device : {same_instance, other_instance}) {
    CHECK_THROWS_WITH_AS(webgpu::wrap(device, buffer.get(), 0, {4}, f32), Contains("belong"),
                         ValueError);
  }
}

TEST_CASE("webgpu interop: a buffer that is still mapped is refused") {
  const Application application = on_wefts_device();
  const WGPUBufferDescriptor descriptor{.usage = shareable, .size = 16, .mappedAtCreation = 1};
  const Buffer buffer(WGPU(wgpuDeviceCreateBuffer)(application.handles.device, &descriptor),
                      WGPU(wgpuBufferRelease));
  CHECK_THROWS_WITH_AS(webgpu::wrap(Device::open("webgpu"), buffer.get(), 0, {4}, f32),
                       Contains("mapped"), ValueError);
}

TEST_CASE("webgpu interop: what cannot be shared is refused") {
  const Application application = on_its_own_device();
  const Device device = webgpu::adopt(application.handles);
  const Buffer buffer = create_buffer(application, 512, shareable);
  const Buffer uniform = create_buffer(application, 512, WGPUBufferUsage_Uniform);
  CHECK_THROWS_WITH_AS(webgpu::wrap(device, nullptr, 0, {4}, f32), Contains("null"), ValueError);
  CHECK_THROWS_WITH_AS(webgpu::wrap(device, uniform.get(), 0, {4}, f32), Contains("usage"),
                       ValueError);
  CHECK_THROWS_WITH_AS(webgpu::wrap(device, buffer.get(), 16, {4}, f32), Contains("256"),
                       ValueError);
  CHECK_THROWS_WITH_AS(webgpu::wrap(device, buffer.get(), 256, {65}, f32), Contains("fit"),
                       ValueError);
  CHECK_THROWS_AS(webgpu::adopt({}), ValueError);

  const Device cpu = Device::open("cpu");
  CHECK_THROWS_AS(webgpu::handles(cpu), DeviceError);
  CHECK_THROWS_AS(webgpu::expose(asarray(Floats{1}, cpu)), DeviceError);
}

}  // namespace
}  // namespace weft
