#include "backend/vulkan/descriptors.h"

#include <algorithm>

namespace weft::backend::vulkan {
namespace {

using lang::RawBinding;

constexpr uint32_t descriptors_per_pool = 1024;

VkDescriptorType descriptor_type(const RawBinding& binding) {
  return binding.is_storage() ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER
                              : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
}

Owned<VkDescriptorPool> create_descriptor_pool(const Context& context) {
  const std::array sizes{
      VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, descriptors_per_pool},
      VkDescriptorPoolSize{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, descriptors_per_pool}};
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = descriptors_per_pool,
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  return context.create(context.api().vkCreateDescriptorPool, context.api().vkDestroyDescriptorPool,
                        info, "bind a shader's buffers");
}

}  // namespace

RawLayout::RawLayout(const Context& context, std::vector<RawBinding> its_bindings)
    : bindings(std::move(its_bindings)) {
  std::vector<VkDescriptorSetLayoutBinding> entries;
  VkPushConstantRange pushed{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  for (const RawBinding& binding : bindings) {
    if (binding.kind == RawBinding::Kind::push_constants) {
      pushed.size = 4 * binding.words;
    } else {
      entries.push_back({binding.number, descriptor_type(binding), 1, VK_SHADER_STAGE_COMPUTE_BIT});
    }
  }
  const Api& api = context.api();
  const VkDescriptorSetLayoutCreateInfo one_set{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<uint32_t>(entries.size()),
      .pBindings = entries.data()};
  set = context.create(api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout, one_set,
                       "lay out a shader's buffers");
  const VkPipelineLayoutCreateInfo whole{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = set.get(),
                                         .pushConstantRangeCount = pushed.size != 0 ? 1U : 0U,
                                         .pPushConstantRanges = &pushed};
  pipeline = context.create(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, whole,
                            "lay out a shader's buffers");
}

VkDescriptorSet Descriptors::new_set(const RawLayout& layout) {
  if (layout.bindings.size() > descriptors_left_) {
    auto full = std::exchange(pool_, create_descriptor_pool(context_));
    if (full) timeline_.retire(std::move(full), queue_.next_ticket());
    descriptors_left_ = descriptors_per_pool;
  }
  descriptors_left_ -= layout.bindings.size();
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = *pool_,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = layout.set.get()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  context_.check(context_.api().vkAllocateDescriptorSets(context_.device(), &info, &set),
                 "bind a shader's buffers");
  return set;
}

VkDescriptorBufferInfo Descriptors::place_uniforms(const RawLayout& layout,
                                                   std::span<const uint32_t> params) {
  uint32_t words = 0;
  for (const RawBinding& binding : layout.bindings) {
    if (binding.kind == RawBinding::Kind::uniform) words = binding.param + binding.words;
  }
  if (words == 0) return {};
  const Allocation placed =
      queue_.place_arguments(params.first(words), 4 * lang::uniform_alignment_words);
  return {.buffer = placed.buffer, .offset = placed.offset};
}

void Descriptors::bind(const RawLayout& layout, std::span<Allocation* const> buffers,
                       std::span<const uint32_t> params) {
  // First, because it may start a new submission.
  const VkDescriptorBufferInfo uniforms = place_uniforms(layout, params);
  const Api& api = context_.api();
  VkCommandBuffer commands = queue_.commands();
  VkDescriptorSet set = new_set(layout);
  auto next_buffer = buffers.begin();
  for (const RawBinding& binding : layout.bindings) {
    if (binding.kind == RawBinding::Kind::push_constants) {
      api.vkCmdPushConstants(commands, *layout.pipeline, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             4 * binding.words, &params[binding.param]);
      continue;
    }
    VkDescriptorBufferInfo range{uniforms.buffer, uniforms.offset + VkDeviceSize{4} * binding.param,
                                 VkDeviceSize{4} * binding.words};
    if (binding.is_storage()) {
      const Allocation& allocation = **next_buffer++;
      range = {allocation.buffer, allocation.offset, params[binding.param]};
    }
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set,
                                     .dstBinding = binding.number,
                                     .descriptorCount = 1,
                                     .descriptorType = descriptor_type(binding),
                                     .pBufferInfo = &range};
    api.vkUpdateDescriptorSets(context_.device(), 1, &write, 0, nullptr);
  }
  api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, *layout.pipeline, 0, 1,
                              &set, 0, nullptr);
}

}  // namespace weft::backend::vulkan
