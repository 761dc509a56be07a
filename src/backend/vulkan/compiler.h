#pragma once

#include <optional>

#include "backend/gpu_rules.h"
#include "backend/vulkan/context.h"
#include "backend/vulkan/disk_cache.h"

namespace weft::backend::vulkan {

struct RawLayout;

struct Pipeline {
  Signature signature;
  lang::spirv::ArgumentLayout arguments;
  Owned<VkPipeline> handle;
  std::shared_ptr<const RawLayout> raw;  ///< For a raw shader, in place of `arguments`.
};

/// Turns kernels into pipelines, through the cache on disk. Thread-safe.
class Compiler {
 public:
  explicit Compiler(const Context& context);

  /// The layout of every pipeline but a raw shader's: push constants and nothing else.
  VkPipelineLayout layout() const { return *layout_; }

  std::vector<Pipeline> compile(std::span<const lang::Kernel* const> kernels) const;

 private:
  Pipeline compile(const lang::Kernel& kernel) const;
  Owned<VkPipeline> create_pipeline(const lang::Kernel& kernel, std::span<const uint32_t> code,
                                    VkPipelineLayout layout, VkPipelineCache cache) const;
  void save(uint64_t key, VkPipelineCache cache) const;

  const Context& context_;
  Owned<VkPipelineLayout> layout_;
  std::optional<DiskCache> disk_;
};

}  // namespace weft::backend::vulkan
