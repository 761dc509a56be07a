#pragma once

// Stands in for a renderer: a Vulkan device, some buffers and a queue, in plain Vulkan.

#include <weft/interop/vulkan.h>

#include <array>
#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

/// Calls a Vulkan function through `find`. A program that links to the loader calls it directly.
#define VK(name) reinterpret_cast<PFN_##name>(find(#name))

class Application {
 public:
  static constexpr uint32_t api_version = VK_API_VERSION_1_2;

  struct Buffer {
    weft::vulkan::BufferInfo info;
    std::span<float> values;  ///< Mapped and coherent.
  };

  /// `change` may edit what the device is created with.
  explicit Application(const std::function<void(VkDeviceCreateInfo&)>& change = {}) {
    create_instance();
    choose_queue();
    if (change) change(device_info_);
    check(VK(vkCreateDevice)(handles_.physical_device, &device_info_, nullptr, &handles_.device));
    VK(vkGetDeviceQueue)(handles_.device, handles_.queue_family, 0, &handles_.queue);
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = handles_.queue_family};
    check(VK(vkCreateCommandPool)(handles_.device, &pool, nullptr, &pool_));
  }
  Application(const Application&) = delete;
  Application& operator=(const Application&) = delete;

  ~Application() {
    VK(vkDeviceWaitIdle)(handles_.device);
    for (VkSemaphore each : semaphores_) VK(vkDestroySemaphore)(handles_.device, each, nullptr);
    for (VkBuffer each : buffers_) VK(vkDestroyBuffer)(handles_.device, each, nullptr);
    for (VkDeviceMemory each : memories_) VK(vkFreeMemory)(handles_.device, each, nullptr);
    VK(vkDestroyCommandPool)(handles_.device, pool_, nullptr);
    VK(vkDestroyDevice)(handles_.device, nullptr);
    VK(vkDestroyInstance)(handles_.instance, nullptr);
  }

  const weft::vulkan::Handles& handles() const { return handles_; }
  const VkDeviceCreateInfo& device_info() const { return device_info_; }
  PFN_vkVoidFunction find(const char* name) const {
    return handles_.get_instance_proc_addr(handles_.instance, name);
  }

  Buffer create_buffer(size_t floats) {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = floats * sizeof(float),
                                  .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer& buffer = buffers_.emplace_back();
    check(VK(vkCreateBuffer)(handles_.device, &info, nullptr, &buffer));
    VkDeviceMemory memory = allocate_for(buffer);
    check(VK(vkBindBufferMemory)(handles_.device, buffer, memory, 0));
    void* mapped = nullptr;
    check(VK(vkMapMemory)(handles_.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    return {{buffer, info.size, info.usage}, {static_cast<float*>(mapped), floats}};
  }

  VkSemaphore create_timeline() {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    check(VK(vkCreateSemaphore)(handles_.device, &info, nullptr, &semaphores_.emplace_back()));
    return semaphores_.back();
  }

  /// Copies on the device once `source` is ready, and waits until the host can read `target`.
  void copy(const weft::vulkan::ExposedBuffer& source, const Buffer& target) {
    VkCommandBuffer commands = begin_commands();
    const VkBufferCopy region{.srcOffset = source.offset, .size = source.size};
    VK(vkCmdCopyBuffer)(commands, source.buffer, target.info.buffer, 1, &region);
    const VkMemoryBarrier to_host{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                  .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                  .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    VK(vkCmdPipelineBarrier)(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                             0, 1, &to_host, 0, nullptr, 0, nullptr);
    check(VK(vkEndCommandBuffer)(commands));

    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_TRANSFER_BIT;
    const VkTimelineSemaphoreSubmitInfo value{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = 1,
        .pWaitSemaphoreValues = &source.ready.value};
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .pNext = &value,
                              .waitSemaphoreCount = 1,
                              .pWaitSemaphores = &source.ready.semaphore,
                              .pWaitDstStageMask = &stage,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands};
    const std::scoped_lock shared_with_weft(*handles_.queue_mutex);
    check(VK(vkQueueSubmit)(handles_.queue, 1, &submit, VK_NULL_HANDLE));
    check(VK(vkQueueWaitIdle)(handles_.queue));
  }

 private:
  static void check(VkResult result) {
    if (result < VK_SUCCESS) throw std::runtime_error("VkResult " + std::to_string(result));
  }

  void create_instance() {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = api_version};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    check(VK(vkCreateInstance)(&info, nullptr, &handles_.instance));
  }

  /// The first family that can compute, on the first device.
  void choose_queue() {
    uint32_t count = 1;
    check(VK(vkEnumeratePhysicalDevices)(handles_.instance, &count, &handles_.physical_device));
    if (count == 0) throw std::runtime_error("no Vulkan device");
    std::array<VkQueueFamilyProperties, 16> families{};
    count = families.size();
    VK(vkGetPhysicalDeviceQueueFamilyProperties)(handles_.physical_device, &count, families.data());
    while ((families.at(handles_.queue_family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
      ++handles_.queue_family;
    }
    queue_info_.queueFamilyIndex = handles_.queue_family;
  }

  VkDeviceMemory allocate_for(VkBuffer buffer) {
    VkMemoryRequirements needs{};
    VK(vkGetBufferMemoryRequirements)(handles_.device, buffer, &needs);
    VkPhysicalDeviceMemoryProperties memory{};
    VK(vkGetPhysicalDeviceMemoryProperties)(handles_.physical_device, &memory);
    // Vulkan promises such a type for every buffer.
    constexpr VkMemoryPropertyFlags wanted =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t type = 0;
    while ((needs.memoryTypeBits >> type & 1) == 0 ||
           (memory.memoryTypes[type].propertyFlags & wanted) != wanted) {
      ++type;
    }
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .pNext = &flags,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = type};
    check(VK(vkAllocateMemory)(handles_.device, &info, nullptr, &memories_.emplace_back()));
    return memories_.back();
  }

  VkCommandBuffer begin_commands() {
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = pool_,
                                          .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    check(VK(vkAllocateCommandBuffers)(handles_.device, &one, &commands));
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(VK(vkBeginCommandBuffer)(commands, &begin));
    return commands;
  }

  weft::vulkan::Handles handles_{.get_instance_proc_addr = weft::vulkan::loader(),
                                 .queue_mutex = std::make_shared<std::mutex>()};
  float priority_ = 1;
  VkDeviceQueueCreateInfo queue_info_{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority_};
  /// All that Weft needs.
  VkPhysicalDeviceVulkan12Features features_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
      .timelineSemaphore = VK_TRUE,
      .bufferDeviceAddress = VK_TRUE};
  VkDeviceCreateInfo device_info_{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = &features_,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue_info_};
  VkCommandPool pool_ = VK_NULL_HANDLE;
  std::vector<VkBuffer> buffers_;
  std::vector<VkDeviceMemory> memories_;
  std::vector<VkSemaphore> semaphores_;
};

#undef VK
