#pragma once

#include "backend/vulkan/queue.h"

namespace weft::backend::vulkan {

/// Two RGBA8 textures, for measuring copies from one to the other. Guarded by the queue's lock.
class TexturePair {
 public:
  /// Fills the source, and waits for that.
  TexturePair(const Context& context, Allocator& allocator, Timeline& timeline, Queue& queue,
              uint32_t side);

  /// By the host's clock, from the first command to the end of the last copy.
  double time_copies(uint32_t copies);

 private:
  void begin_submission();
  void change_layout(VkImage image, VkImageLayout from, VkImageLayout to);

  const Context& context_;
  Timeline& timeline_;
  Queue& queue_;
  VkExtent3D extent_;
  Owned<VkImage> source_;
  Owned<VkImage> target_;
};

}  // namespace weft::backend::vulkan
