#include "backend/vulkan/compiler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>

#include "backend/vulkan/capabilities.h"
#include "core/format.h"
#include "core/log.h"
#include "core/os.h"

namespace weft::backend::vulkan {
namespace {

std::optional<DiskCache> open_disk_cache() {
  try {
    return DiskCache(os::cache_folder() / "vulkan");
  } catch (const Error& error) {
    log(LogLevel::debug, format("kernels are not cached: {}", error.what()));
    return std::nullopt;
  }
}

/// Differs between modules, between devices and between versions of a driver.
uint64_t cache_key(const VkPhysicalDeviceProperties& device, std::span<const uint32_t> code) {
  const std::array<uint64_t, 5> parts{device.vendorID, device.deviceID, device.driverVersion,
                                      checksum(std::as_bytes(std::span(device.pipelineCacheUUID))),
                                      checksum(std::as_bytes(code))};
  return checksum(std::as_bytes(std::span(parts)));
}

}  // namespace

Compiler::Compiler(const Context& context) : context_(context), disk_(open_disk_cache()) {
  const VkPushConstantRange range{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                  .size = 4 * context.adapter().target.push_words};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .pushConstantRangeCount = 1,
                                        .pPushConstantRanges = &range};
  layout_ = context.create(context.api().vkCreatePipelineLayout,
                           context.api().vkDestroyPipelineLayout, info, "create a pipeline layout");
}

std::vector<Pipeline> Compiler::compile(std::span<const lang::Kernel* const> kernels) const {
  std::vector<Pipeline> pipelines(kernels.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < kernels.size(); i = next++) pipelines[i] = compile(*kernels[i]);
  };
  std::vector<std::future<void>> helpers;
  const size_t threads = std::min(kernels.size(), static_cast<size_t>(os::usable_cores()));
  for (size_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return pipelines;
}

Pipeline Compiler::compile(const lang::Kernel& kernel) const {
  const Api& api = context_.api();
  const Adapter& adapter = context_.adapter();
  const std::vector<uint32_t> code = lang::spirv::emit(kernel, adapter.target);
  const uint64_t key = cache_key(adapter.report.properties, code);
  const std::vector<std::byte> saved = disk_ ? disk_->load(key) : std::vector<std::byte>();

  const VkPipelineCacheCreateInfo contents{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                           .initialDataSize = saved.size(),
                                           .pInitialData = saved.data()};
  const auto cache = context_.create(api.vkCreatePipelineCache, api.vkDestroyPipelineCache,
                                     contents, "create a pipeline cache");
  Pipeline pipeline{.signature = {kernel.name, kernel.buffer_count, kernel.param_count},
                    .arguments = lang::spirv::layout_arguments(kernel, adapter.target),
                    .handle = create_pipeline(kernel, code, *cache)};
  if (disk_ && saved.empty() && !kernel.single_use) save(key, *cache);
  return pipeline;
}

Owned<VkPipeline> Compiler::create_pipeline(const lang::Kernel& kernel,
                                            std::span<const uint32_t> code,
                                            VkPipelineCache cache) const {
  const Api& api = context_.api();
  const std::string action = format("compile the kernel {}", kernel.name);
  const VkShaderModuleCreateInfo source{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = code.size_bytes(),
                                        .pCode = code.data()};
  const auto module =
      context_.create(api.vkCreateShaderModule, api.vkDestroyShaderModule, source, action);

  VkPipelineShaderStageCreateInfo stage{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
      .stage = VK_SHADER_STAGE_COMPUTE_BIT,
      .module = *module,
      .pName = "main"};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = kernel.subgroup_size};
  if (kernel.subgroup_size != 0) {
    stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    if (can_choose_subgroup_size(context_.adapter().report)) chain(stage, subgroup);
  }

  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = *layout_};
  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result =
      api.vkCreateComputePipelines(context_.device(), cache, 1, &info, nullptr, &pipeline);
  return context_.own(result, pipeline, api.vkDestroyPipeline, action);
}

void Compiler::save(uint64_t key, VkPipelineCache cache) const {
  const auto get_data = context_.api().vkGetPipelineCacheData;
  size_t size = 0;
  if (get_data(context_.device(), cache, &size, nullptr) != VK_SUCCESS) return;
  std::vector<std::byte> data(size);
  if (get_data(context_.device(), cache, &size, data.data()) != VK_SUCCESS) return;
  disk_->store(key, std::span(data).first(size));
}

}  // namespace weft::backend::vulkan
