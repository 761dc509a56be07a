// A Vulkan layer that fails a chosen call to the driver, below Weft and wgpu-native alike.

#include <vulkan/vk_layer.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace {

struct Device {
  VkDevice handle = nullptr;
  PFN_vkGetDeviceProcAddr find = nullptr;
  bool lost = false;
};

struct State {
  std::mutex mutex;
  PFN_vkGetInstanceProcAddr find = nullptr;
  std::map<void*, VkInstance> instances;
  std::map<void*, Device> devices;
  std::string call;
  VkResult result = VK_SUCCESS;
  int calls_to_pass = 0;
  std::map<VkBuffer, VkDeviceSize> buffers;
};

State& state() {
  static auto* const never_destroyed = new State();
  return *never_destroyed;
}

/// An instance shares this with its physical devices, and a device with its queues.
void* table_of(void* handle) { return *static_cast<void**>(handle); }

template <class Function>
Function next(void* handle, const char* name) {
  const std::scoped_lock lock(state().mutex);
  const Device& device = state().devices.at(table_of(handle));
  return reinterpret_cast<Function>(device.find(device.handle, name));
}

VkResult planned_result(void* handle, std::string_view call, bool sees_loss) {
  const std::scoped_lock lock(state().mutex);
  bool& lost = state().devices.at(table_of(handle)).lost;
  if (lost && sees_loss) return VK_ERROR_DEVICE_LOST;
  if (call != state().call || state().calls_to_pass-- > 0) return VK_SUCCESS;
  state().call.clear();
  lost = lost || state().result == VK_ERROR_DEVICE_LOST;
  return state().result;
}

/// Fails in place of the call. A lost device first ends its work, as a real one has.
template <class Handle, class... Arguments>
VkResult unless_failing(const char* name, bool sees_loss, Handle handle, Arguments... arguments) {
  const VkResult planned = planned_result(handle, name, sees_loss);
  if (planned == VK_SUCCESS) {
    return next<VkResult (*)(Handle, Arguments...)>(handle, name)(handle, arguments...);
  }
  if (planned == VK_ERROR_DEVICE_LOST) {
    std::unique_lock lock(state().mutex);
    VkDevice device = state().devices.at(table_of(handle)).handle;
    lock.unlock();
    next<PFN_vkDeviceWaitIdle>(handle, "vkDeviceWaitIdle")(device);
  }
  return planned;
}

template <class Link>
Link* link_in(const void* chain, VkStructureType type) {
  const auto* link = static_cast<const Link*>(chain);
  while (link->sType != type || link->function != VK_LAYER_LINK_INFO) {
    link = static_cast<const Link*>(link->pNext);
  }
  return const_cast<Link*>(link);  // Each layer must advance the loader's chain.
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* instance) {
  auto* link = link_in<VkLayerInstanceCreateInfo>(info->pNext,
                                                  VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  const PFN_vkGetInstanceProcAddr find = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = reinterpret_cast<PFN_vkCreateInstance>(find(nullptr, "vkCreateInstance"))(
      info, allocator, instance);
  const std::scoped_lock lock(state().mutex);
  state().find = find;
  if (result == VK_SUCCESS) state().instances[table_of(*instance)] = *instance;
  return result;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* device) {
  auto* link =
      link_in<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const VkLayerDeviceLink below = *link->u.pLayerInfo;
  link->u.pLayerInfo = below.pNext;
  const std::scoped_lock lock(state().mutex);
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      below.pfnNextGetInstanceProcAddr(state().instances.at(table_of(physical)), "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, device);
  if (result == VK_SUCCESS) {
    state().devices[table_of(*device)] = {*device, below.pfnNextGetDeviceProcAddr};
  }
  return result;
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkBuffer* buffer) {
  const VkResult result = unless_failing("vkCreateBuffer", false, device, info, allocator, buffer);
  const std::scoped_lock lock(state().mutex);
  if (result == VK_SUCCESS) state().buffers[*buffer] = info->size;
  return result;
}

void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
  std::unique_lock lock(state().mutex);
  state().buffers.erase(buffer);
  lock.unlock();
  next<PFN_vkDestroyBuffer>(device, "vkDestroyBuffer")(device, buffer, allocator);
}

template <class Function>
PFN_vkVoidFunction untyped(Function function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

#define FAILING(name, sees_loss) \
  {#name, untyped<PFN_##name>([](auto... all) { return unless_failing(#name, sees_loss, all...); })}

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
  static const std::map<std::string_view, PFN_vkVoidFunction> own{
      {"vkGetDeviceProcAddr", untyped(find_for_device)},
      {"vkCreateBuffer", untyped(create_buffer)},
      {"vkDestroyBuffer", untyped(destroy_buffer)},
      FAILING(vkAllocateMemory, false),
      FAILING(vkCreateComputePipelines, false),
      FAILING(vkQueueSubmit, true),
      FAILING(vkWaitSemaphores, true),
      FAILING(vkGetSemaphoreCounterValue, true)};
  const auto found = own.find(name);
  return found != own.end() ? found->second : next<PFN_vkVoidFunction>(device, name);
}

PFN_vkVoidFunction find_for_instance(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkCreateInstance") return untyped(create_instance);
  if (wanted == "vkCreateDevice") return untyped(create_device);
  if (wanted == "vkGetInstanceProcAddr") return untyped(find_for_instance);
  if (wanted == "vkGetDeviceProcAddr") return untyped(find_for_device);
  return state().find(instance, name);
}

}  // namespace

extern "C" {

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* layer) {
  layer->loaderLayerInterfaceVersion = 2;
  layer->pfnGetInstanceProcAddr = find_for_instance;
  layer->pfnGetDeviceProcAddr = find_for_device;
  layer->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}

/// Lets `call` succeed so many times, and then fails it once. True if the last plan was still to
/// be carried out. After VK_ERROR_DEVICE_LOST the device stays lost.
bool plan_failure(const char* call, VkResult result, int calls_to_pass) {
  const std::scoped_lock lock(state().mutex);
  const bool was_pending = !state().call.empty();
  state().call = call;
  state().result = result;
  state().calls_to_pass = calls_to_pass;
  return was_pending;
}

uint64_t bytes_in_buffers() {
  const std::scoped_lock lock(state().mutex);
  uint64_t total = 0;
  for (const auto& [buffer, bytes] : state().buffers) total += bytes;
  return total;
}
}
