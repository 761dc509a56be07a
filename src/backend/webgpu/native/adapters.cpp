#include "backend/gpu_rules.h"
#include "backend/webgpu/native/gpu.h"
#include "backend/webgpu/native/report.h"
#include "core/format.h"
#include "core/log.h"
#include "core/os.h"
#include "core/parse.h"

namespace weft::backend::webgpu {
namespace native {
namespace {

/// OpenGL is left out: its compute shaders lack too much, and it would list each GPU again.
const WGPUInstanceBackend backends =
    WGPUInstanceBackend_Vulkan | WGPUInstanceBackend_Metal | WGPUInstanceBackend_DX12;

void warn(WGPUStringView message) {
  log(LogLevel::warning, weft::format("WebGPU: {}", from_wgpu(message)));
}

void report_validation(WGPULogLevel, WGPUStringView message, void*) {
  // wgpu's compiler names a storage class on each relaxed atomic, which no WGSL can prevent.
  constexpr std::string_view fault_of_wgpu = "StandaloneSpirv-MemorySemantics-10871";
  if (from_wgpu(message).find(fault_of_wgpu) == std::string_view::npos) warn(message);
}

std::shared_ptr<WGPUInstanceImpl> create_instance(const Api& api) {
  // No flags at all would mean wgpu's defaults, which include checks that Weft does not need.
  WGPUInstanceExtras extras{.chain = {.sType = static_cast<WGPUSType>(WGPUSType_InstanceExtras)},
                            .backends = backends,
                            .flags = WGPUInstanceFlag_DiscardHalLabels};
  if (parse_switch(os::environment("WEFT_VALIDATE"))) {
    extras.flags = WGPUInstanceFlag_Debug | WGPUInstanceFlag_Validation;
    api.wgpuSetLogLevel(WGPULogLevel_Error);
    api.wgpuSetLogCallback(report_validation, nullptr);
  }
  const WGPUInstanceDescriptor descriptor{.nextInChain = &extras.chain};
  return own(api.wgpuCreateInstance(&descriptor), api.wgpuInstanceRelease);
}

std::shared_ptr<WGPUDeviceImpl> request_device(const Api& api, WGPUAdapter adapter,
                                               const DeviceInfo& wanted) {
  const std::vector<WGPUFeatureName> features = features_to_request(wanted);
  const WGPULimits limits = limits_to_request(api, adapter, wanted);
  // Weft's own calls are under error scopes. Without this, an application's mistake would abort.
  const auto uncaptured = [](const WGPUDevice*, WGPUErrorType, WGPUStringView text, void*, void*) {
    warn(text);
  };
  const std::string name = name_with_label(wanted);
  const WGPUDeviceDescriptor descriptor{
      .label = to_wgpu(name),
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous},
      .uncapturedErrorCallbackInfo = {.callback = uncaptured}};
  struct Answer {
    WGPUDevice device = nullptr;
    std::string message;
  } answer;
  // wgpu-native calls back before it returns.
  const auto keep = [](WGPURequestDeviceStatus, WGPUDevice device, WGPUStringView text, void* to,
                       void*) {
    *static_cast<Answer*>(to) = {device, std::string(from_wgpu(text))};
  };
  api.wgpuAdapterRequestDevice(
      adapter, &descriptor,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = keep, .userdata1 = &answer});
  if (answer.device == nullptr) {
    fail<DeviceError>("{} could not be opened: {}. Update its driver, or use another device.", name,
                      causes(answer.message));
  }
  return own(answer.device, api.wgpuDeviceRelease);
}

Adapter make_adapter(const Connection& unopened) {
  return {describe(unopened.api, unopened.adapter.get()), [unopened](const DeviceInfo& wanted) {
            Connection connection = unopened;
            connection.name = name_with_label(wanted);
            connection.device = request_device(connection.api, connection.adapter.get(), wanted);
            connection.mutex = std::make_shared<std::mutex>();
            return std::make_unique<NativeGpu>(std::move(connection));
          }};
}

}  // namespace
}  // namespace native

std::vector<Adapter> find_adapters() {
  native::Connection unopened;
  const native::Api& api = unopened.api;
  unopened.instance = native::create_instance(api);

  const WGPUInstanceEnumerateAdapterOptions options{.backends = native::backends};
  const auto enumerate = [&](WGPUAdapter* handles) {
    return api.wgpuInstanceEnumerateAdapters(unopened.instance.get(), &options, handles);
  };
  // The second call is not told the room that it has, and a GPU may come or go in between.
  constexpr size_t spare = 16;
  std::vector<WGPUAdapter> handles(enumerate(nullptr) + spare);
  handles.resize(enumerate(handles.data()));

  std::vector<Adapter> adapters;
  for (WGPUAdapter handle : handles) {
    unopened.adapter = native::own(handle, api.wgpuAdapterRelease);
    adapters.push_back(native::make_adapter(unopened));
  }
  return adapters;
}

}  // namespace weft::backend::webgpu
