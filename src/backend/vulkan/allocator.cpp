#include "backend/vulkan/allocator.h"

#include <algorithm>
#include <array>

#include "backend/vulkan/capabilities.h"
#include "core/format.h"

#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1002000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#include <vk_mem_alloc.h>

namespace weft::backend::vulkan {
namespace {

/// A quarter of the allocator's default, which would be too much idle memory beside a small model.
constexpr VkDeviceSize heap_block_bytes = VkDeviceSize{64} << 20;
/// Whole cache lines, so that a subgroup's loads touch as few as can be.
constexpr VkDeviceSize alignment = 256;

VmaAllocationCreateInfo request_for(Placement placement, bool shares_memory) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  VmaAllocationCreateInfo request{
      .flags = VMA_ALLOCATION_CREATE_MAPPED_BIT,
      .requiredFlags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
  switch (placement) {
    case Placement::device:
      if (!shares_memory) request = {.requiredFlags = local};
      request.preferredFlags = local;
      // Past its budget, a driver may move memory to the host without a word.
      request.flags |= VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT;
      break;
    case Placement::upload:
      request.usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
      request.flags |= VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT;
      break;
    case Placement::download: request.preferredFlags = VK_MEMORY_PROPERTY_HOST_CACHED_BIT; break;
    case Placement::arguments: request.preferredFlags = local; break;
  }
  return request;
}

VkBufferUsageFlags usage_for(Placement placement) {
  constexpr VkBufferUsageFlags in_kernels =
      VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  switch (placement) {
    case Placement::upload: return VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    case Placement::download: return VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    case Placement::arguments: return in_kernels | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    default:
      return in_kernels | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  }
}

}  // namespace

Allocator::Allocator(const Context& context) : context_(context) {
  const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = context.api().vkGetInstanceProcAddr,
                                     .vkGetDeviceProcAddr = context.api().vkGetDeviceProcAddr};
  VmaAllocatorCreateInfo info{.flags = VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT,
                              .physicalDevice = context.handles().physical_device,
                              .device = context.device(),
                              .preferredLargeHeapBlockSize = heap_block_bytes,
                              .pVulkanFunctions = &functions,
                              .instance = context.handles().instance,
                              .vulkanApiVersion = VK_API_VERSION_1_2};
  if (context.adapter().report.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) {
    info.flags |= VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT;
  }
  check(vmaCreateAllocator(&info, &vma_), context.name(), "set up its memory");
}

Allocator::~Allocator() { vmaDestroyAllocator(vma_); }

std::shared_ptr<Allocation> Allocator::try_allocate(uint64_t bytes, Placement placement) {
  if (bytes > largest_buffer(context_.adapter().report)) return nullptr;
  VkBufferCreateInfo description{
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage_for(placement)};
  const std::vector<uint32_t>& families = context_.adapter().families_in_use;
  if (placement == Placement::device && families.size() > 1) {
    description.sharingMode = VK_SHARING_MODE_CONCURRENT;
    description.queueFamilyIndexCount = static_cast<uint32_t>(families.size());
    description.pQueueFamilyIndices = families.data();
  }
  const VmaAllocationCreateInfo request = request_for(placement, context_.adapter().shares_memory);
  VkBuffer buffer = VK_NULL_HANDLE;
  VmaAllocation memory = nullptr;
  VmaAllocationInfo details{};
  const VkResult result = vmaCreateBufferWithAlignment(vma_, &description, &request, alignment,
                                                       &buffer, &memory, &details);
  if (is_out_of_memory(result)) return nullptr;
  if (result < VK_SUCCESS) context_.check(result, "allocate memory");

  std::shared_ptr<Allocation> allocation(new Allocation{.buffer = buffer},
                                         [vma = vma_, memory](Allocation* released) {
                                           vmaDestroyBuffer(vma, released->buffer, memory);
                                           delete released;
                                         });
  VkMemoryPropertyFlags properties = 0;
  vmaGetAllocationMemoryProperties(vma_, memory, &properties);
  allocation->host_cached = (properties & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0;
  if ((request.flags & VMA_ALLOCATION_CREATE_MAPPED_BIT) != 0) {
    allocation->mapped = static_cast<std::byte*>(details.pMappedData);
  }
  if ((description.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0) {
    allocation->address = address_of(buffer);
  }
  return allocation;
}

std::shared_ptr<Allocation> Allocator::allocate(uint64_t bytes, Placement placement) {
  auto allocation = try_allocate(bytes, placement);
  context_.check(allocation ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY, "get memory for transfers");
  return allocation;
}

VkDeviceAddress Allocator::address_of(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo which{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                        .buffer = buffer};
  return context_.api().vkGetBufferDeviceAddress(context_.device(), &which);
}

Allocation Allocator::borrow(const weft::vulkan::BufferInfo& buffer, uint64_t offset) const {
  if (buffer.buffer == VK_NULL_HANDLE)
    fail<ValueError>("wrap: the buffer is null. Create it first.");
  constexpr VkBufferUsageFlags needed =
      VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
  if ((buffer.usage & needed) != needed) {
    fail<ValueError>(
        "wrap: the buffer's usage is {:#x}. Create it with "
        "VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT and VK_BUFFER_USAGE_TRANSFER_SRC_BIT.",
        buffer.usage);
  }
  VkMemoryRequirements memory{};
  context_.api().vkGetBufferMemoryRequirements(context_.device(), buffer.buffer, &memory);
  if (buffer.size > memory.size) {
    fail<ValueError>(
        "wrap: the buffer is said to have {} bytes, and has at most {}. Give the size that it was "
        "created with.",
        buffer.size, memory.size);
  }
  const VkDeviceAddress address = address_of(buffer.buffer) + offset;
  if (address % 16 != 0) {
    fail<ValueError>(
        "wrap: the elements' address, {:#x}, is not a multiple of 16. Bind the buffer's memory at "
        "one.",
        address);
  }
  const VkPhysicalDeviceLimits& limits = context_.adapter().report.properties.limits;
  return {.buffer = buffer.buffer,
          .offset = offset,
          .address = address,
          .borrowed = true,
          .fits_descriptor = (buffer.usage & VK_BUFFER_USAGE_STORAGE_BUFFER_BIT) != 0 &&
                             offset % limits.minStorageBufferOffsetAlignment == 0};
}

Owned<VkImage> Allocator::allocate_image(uint32_t side) {
  const VkImageCreateInfo description{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = VK_IMAGE_TYPE_2D,
      .format = VK_FORMAT_R8G8B8A8_UNORM,
      .extent = {side, side, 1},
      .mipLevels = 1,
      .arrayLayers = 1,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .tiling = VK_IMAGE_TILING_OPTIMAL,
      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  const VmaAllocationCreateInfo request = request_for(Placement::device, false);
  VkImage image = VK_NULL_HANDLE;
  VmaAllocation memory = nullptr;
  const VkResult result = vmaCreateImage(vma_, &description, &request, &image, &memory, nullptr);
  const auto destroy = [vma = vma_, memory](VkDevice, VkImage held, std::nullptr_t) {
    vmaDestroyImage(vma, held, memory);
  };
  return context_.own(result, image, destroy, "create a texture");
}

uint64_t Allocator::available() {
  vmaSetCurrentFrameIndex(vma_, 0);  // Makes it ask the driver for fresh budgets.
  std::array<VmaBudget, VK_MAX_MEMORY_HEAPS> budgets{};
  vmaGetHeapBudgets(vma_, budgets.data());

  uint64_t bytes = 0;
  for (const uint32_t index : context_.adapter().heaps) {
    const VmaBudget& heap = budgets.at(index);
    const uint64_t unused_in_blocks = heap.statistics.blockBytes - heap.statistics.allocationBytes;
    bytes += heap.budget - std::min(heap.budget, heap.usage) + unused_in_blocks;
  }
  return bytes;
}

}  // namespace weft::backend::vulkan
