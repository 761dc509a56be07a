#include "backend/vulkan/compiler.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <system_error>

#include "backend/vulkan/capabilities.h"
#include "backend/vulkan/descriptors.h"
#include "backend/vulkan/raw_support.h"
#include "core/checksum.h"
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

std::vector<uint32_t> code_of(const lang::Kernel& kernel, const Adapter& adapter) {
  if (!kernel.raw) return lang::spirv::emit(kernel, adapter.target);
  const ValidSpirv module(kernel.raw->code, spirv_rules_of(adapter.report));
  require_support(adapter, module);
  return {module.words().begin(), module.words().end()};
}

/// A raw shader with them needs full subgroups too. Capabilities come first, two words each.
bool declares_matrix_tiles(std::span<const uint32_t> code) {
  constexpr size_t header_words = 5;
  constexpr uint32_t declaration =
      2 << spv::WordCountShift | static_cast<uint32_t>(spv::Op::OpCapability);
  for (size_t i = header_words; i + 1 < code.size() && code[i] == declaration; i += 2) {
    if (code[i + 1] == static_cast<uint32_t>(spv::Capability::CooperativeMatrixKHR)) return true;
  }
  return false;
}

/// An access out of range stays within its buffer. With the second form, it reads 0 or is dropped.
VkPipelineRobustnessCreateInfo robustness_of(const Report& report) {
  const VkPipelineRobustnessBufferBehavior behavior =
      report.robustness2.robustBufferAccess2
          ? VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS_2
          : VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS;
  return {.sType = VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO,
          .storageBuffers = behavior,
          .uniformBuffers = behavior};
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
  try {
    for (size_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  } catch (const std::system_error& error) {
    log(LogLevel::debug, format("compiling on {} threads: {}", helpers.size() + 1, error.what()));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
  return pipelines;
}

Pipeline Compiler::compile(const lang::Kernel& kernel) const {
  const Api& api = context_.api();
  const Adapter& adapter = context_.adapter();
  const std::vector<uint32_t> code = code_of(kernel, adapter);
  const uint64_t key = cache_key(adapter.report.properties, code);
  const std::vector<std::byte> saved = disk_ ? disk_->load(key) : std::vector<std::byte>();

  const VkPipelineCacheCreateInfo contents{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                           .initialDataSize = saved.size(),
                                           .pInitialData = saved.data()};
  const auto cache = context_.create(api.vkCreatePipelineCache, api.vkDestroyPipelineCache,
                                     contents, "create a pipeline cache");
  Pipeline pipeline{.signature = {kernel.name, kernel.buffer_count, kernel.param_count}};
  if (kernel.raw) {
    pipeline.raw = std::make_shared<const RawLayout>(context_, kernel.raw->bindings);
  } else {
    pipeline.arguments = lang::spirv::layout_arguments(kernel, adapter.target);
  }
  pipeline.handle =
      create_pipeline(kernel, code, kernel.raw ? *pipeline.raw->pipeline : *layout_, *cache);
  if (disk_ && saved.empty() && !kernel.single_use) save(key, *cache);
  return pipeline;
}

Owned<VkPipeline> Compiler::create_pipeline(const lang::Kernel& kernel,
                                            std::span<const uint32_t> code, VkPipelineLayout layout,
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
      .pName = kernel.raw ? kernel.raw->entry_point.c_str() : "main"};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = kernel.subgroup_size};
  if (kernel.subgroup_size != 0 || declares_matrix_tiles(code)) {
    stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  }
  if (kernel.subgroup_size != 0 && can_choose_subgroup_size(context_.adapter().report)) {
    chain(stage, subgroup);
  }

  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = layout};
  const Report& report = context_.adapter().report;
  VkPipelineRobustnessCreateInfo robustness = robustness_of(report);
  if (kernel.raw && report.robust_pipelines.pipelineRobustness) chain(info, robustness);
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
