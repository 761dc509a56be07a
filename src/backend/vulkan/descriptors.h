#pragma once

// Raw shaders take their buffers through a descriptor set, where Weft's own take addresses.

#include "backend/vulkan/queue.h"
#include "lang/raw.h"

namespace weft::backend::vulkan {

struct RawLayout {
  RawLayout(const Context& context, std::vector<lang::RawBinding> its_bindings);

  std::vector<lang::RawBinding> bindings;
  Owned<VkDescriptorSetLayout> set;
  Owned<VkPipelineLayout> pipeline;
};

/// Guarded by whatever guards the queue.
class Descriptors {
 public:
  Descriptors(const Context& context, Timeline& timeline, Queue& queue)
      : context_(context), timeline_(timeline), queue_(queue) {}

  /// Gives a dispatch's buffers and params to the shader that the queue launches next.
  void bind(const RawLayout& layout, std::span<Allocation* const> buffers,
            std::span<const uint32_t> params);

 private:
  VkDescriptorSet new_set(const RawLayout& layout);
  VkDescriptorBufferInfo place_uniforms(const RawLayout& layout, std::span<const uint32_t> params);

  const Context& context_;
  Timeline& timeline_;
  Queue& queue_;
  /// Each set is used once. A full pool is left to the timeline.
  Owned<VkDescriptorPool> pool_;
  size_t descriptors_left_ = 0;
};

}  // namespace weft::backend::vulkan
