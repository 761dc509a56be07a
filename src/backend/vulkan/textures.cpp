#include "backend/vulkan/textures.h"

#include <algorithm>

#include "backend/gpu_rules.h"
#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

constexpr VkImageSubresourceLayers only_layer{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};
constexpr VkImageLayout for_reading = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
constexpr VkImageLayout for_writing = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL;
/// Keeps a submission well inside a display driver's watchdog.
constexpr uint64_t texels_per_submission = uint64_t{1} << 29;

std::shared_ptr<Allocation> noise(Allocator& allocator, uint64_t texels) {
  auto allocation = allocator.allocate(4 * texels, Placement::upload);
  fill_with_noise({reinterpret_cast<uint32_t*>(allocation->mapped), static_cast<size_t>(texels)});
  return allocation;
}

}  // namespace

TexturePair::TexturePair(const Context& context, Allocator& allocator, Timeline& timeline,
                         Queue& queue, uint32_t side)
    : context_(context), timeline_(timeline), queue_(queue), extent_{side, side, 1} {
  const uint32_t largest = context.adapter().report.properties.limits.maxImageDimension2D;
  if (side == 0 || side > largest) {
    fail<ValueError>("{} has no textures {} texels wide. Use from 1 to {}.", context.name(), side,
                     largest);
  }
  source_ = allocator.allocate_image(side);
  target_ = allocator.allocate_image(side);
  const auto texels = noise(allocator, uint64_t{side} * side);

  begin_submission();
  timeline.retire(texels, queue.next_ticket());
  change_layout(*source_, VK_IMAGE_LAYOUT_UNDEFINED, for_writing);
  change_layout(*target_, VK_IMAGE_LAYOUT_UNDEFINED, for_writing);
  const VkBufferImageCopy all{.imageSubresource = only_layer, .imageExtent = extent_};
  context.api().vkCmdCopyBufferToImage(queue.commands(), texels->buffer, *source_, for_writing, 1,
                                       &all);
  change_layout(*source_, for_writing, for_reading);
  timeline.wait(queue.flush());
}

/// The textures then live until that submission is done, whatever becomes of this object.
void TexturePair::begin_submission() {
  queue_.flush();
  queue_.commands();
  timeline_.retire(source_, queue_.next_ticket());
  timeline_.retire(target_, queue_.next_ticket());
}

void TexturePair::change_layout(VkImage image, VkImageLayout from, VkImageLayout to) {
  const VkImageMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
      .oldLayout = from,
      .newLayout = to,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = image,
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  context_.api().vkCmdPipelineBarrier(queue_.commands(), VK_PIPELINE_STAGE_TRANSFER_BIT,
                                      VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1,
                                      &barrier);
}

double TexturePair::time_copies(uint32_t copies) {
  const uint64_t texels = uint64_t{extent_.width} * extent_.height;
  const uint64_t per_submission = std::clamp<uint64_t>(texels_per_submission / texels, 1, 1024);
  const VkImageCopy all{
      .srcSubresource = only_layer, .dstSubresource = only_layer, .extent = extent_};
  const auto start = std::chrono::steady_clock::now();
  for (uint32_t i = 0; i < copies; ++i) {
    if (i % per_submission == 0) {
      begin_submission();
    } else {
      queue_.full_barrier();
    }
    context_.api().vkCmdCopyImage(queue_.commands(), *source_, for_reading, *target_, for_writing,
                                  1, &all);
  }
  timeline_.wait(queue_.flush());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace weft::backend::vulkan
