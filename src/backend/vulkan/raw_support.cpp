#include "backend/vulkan/raw_support.h"

#include <algorithm>

#include "backend/vulkan/capabilities.h"
#include "core/format.h"

namespace weft::backend::vulkan {
namespace {

/// A capability or an extension of SPIR-V, under its name there.
struct Offer {
  std::string_view name;
  bool is_enabled = false;
  spv::Capability capability = spv::Capability::Max;
};

#define WEFT_OFFER(capability, enabled) \
  Offer { #capability, static_cast<bool>(enabled), spv::Capability::capability }

std::vector<Offer> capabilities_on_offer(const Adapter& adapter) {
  const Report& report = adapter.report;
  const lang::Features& features = adapter.capabilities.features;
  const VkPhysicalDeviceVulkan11Features& core_1_1 = report.features_1_1;
  const VkPhysicalDeviceVulkan12Features& core_1_2 = report.features_1_2;
  const VkSubgroupFeatureFlags subgroups = report.properties_1_1.subgroupSupportedOperations;
  const VkBool32 dot_products = report.features_1_3.shaderIntegerDotProduct;
  return {
      WEFT_OFFER(Shader, true),
      WEFT_OFFER(Matrix, true),
      WEFT_OFFER(Float16, core_1_2.shaderFloat16),
      WEFT_OFFER(Float64, features.float64),
      WEFT_OFFER(Int8, core_1_2.shaderInt8),
      WEFT_OFFER(Int16, report.features.shaderInt16),
      WEFT_OFFER(Int64, adapter.info.has(feature::i64)),
      WEFT_OFFER(Int64Atomics, core_1_2.shaderBufferInt64Atomics),
      WEFT_OFFER(AtomicFloat32AddEXT, report.float_atomics.shaderBufferFloat32AtomicAdd),
      WEFT_OFFER(StorageBuffer8BitAccess, core_1_2.storageBuffer8BitAccess),
      WEFT_OFFER(StorageBuffer16BitAccess, core_1_1.storageBuffer16BitAccess),
      WEFT_OFFER(UniformAndStorageBuffer8BitAccess, core_1_2.uniformAndStorageBuffer8BitAccess),
      WEFT_OFFER(UniformAndStorageBuffer16BitAccess, core_1_1.uniformAndStorageBuffer16BitAccess),
      WEFT_OFFER(VariablePointersStorageBuffer, core_1_1.variablePointersStorageBuffer),
      WEFT_OFFER(VariablePointers, core_1_1.variablePointers),
      WEFT_OFFER(VulkanMemoryModel, has_memory_model(report)),
      WEFT_OFFER(VulkanMemoryModelDeviceScope, has_memory_model(report)),
      WEFT_OFFER(CooperativeMatrixKHR, !features.tiles.empty()),
      WEFT_OFFER(DotProduct, dot_products),
      WEFT_OFFER(DotProductInputAll, dot_products),
      WEFT_OFFER(DotProductInput4x8Bit, dot_products),
      WEFT_OFFER(DotProductInput4x8BitPacked, dot_products),
      WEFT_OFFER(SignedZeroInfNanPreserve,
                 report.properties_1_2.shaderSignedZeroInfNanPreserveFloat32),
      WEFT_OFFER(GroupNonUniform, subgroups & VK_SUBGROUP_FEATURE_BASIC_BIT),
      WEFT_OFFER(GroupNonUniformVote, subgroups & VK_SUBGROUP_FEATURE_VOTE_BIT),
      WEFT_OFFER(GroupNonUniformArithmetic, subgroups & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT),
      WEFT_OFFER(GroupNonUniformBallot, subgroups & VK_SUBGROUP_FEATURE_BALLOT_BIT),
      WEFT_OFFER(GroupNonUniformShuffle, subgroups & VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
      WEFT_OFFER(GroupNonUniformShuffleRelative,
                 subgroups & VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT),
      WEFT_OFFER(GroupNonUniformClustered, subgroups & VK_SUBGROUP_FEATURE_CLUSTERED_BIT),
      WEFT_OFFER(GroupNonUniformQuad, subgroups & VK_SUBGROUP_FEATURE_QUAD_BIT),
      // No argument can be an address, and nothing would keep one in bounds.
      WEFT_OFFER(PhysicalStorageBufferAddresses, false),
  };
}

#undef WEFT_OFFER

/// Those that bring a capability are judged by it.
std::vector<Offer> extensions_on_offer(const Report& report) {
  return {{"SPV_KHR_storage_buffer_storage_class", true},
          {"SPV_KHR_8bit_storage", true},
          {"SPV_KHR_16bit_storage", true},
          {"SPV_KHR_float_controls", true},
          {"SPV_KHR_no_integer_wrap_decoration", true},
          {"SPV_KHR_variable_pointers", true},
          {"SPV_KHR_vulkan_memory_model", true},
          {"SPV_KHR_cooperative_matrix", true},
          {"SPV_KHR_integer_dot_product", true},
          {"SPV_EXT_shader_atomic_float_add", true},
          {"SPV_KHR_non_semantic_info", report.api_version >= VK_API_VERSION_1_3}};
}

void require_capability(const Adapter& adapter, std::span<const Offer> offers, uint32_t number) {
  const auto offer =
      std::ranges::find(offers, static_cast<spv::Capability>(number), &Offer::capability);
  if (offer != offers.end() && offer->is_enabled) return;
  fail<DeviceError>("it needs the SPIR-V capability {}, which Weft does not have on {}.",
                    offer != offers.end() ? std::string(offer->name) : format("number {}", number),
                    adapter.info.id);
}

void require_extension(const Adapter& adapter, std::span<const Offer> offers,
                       std::string_view name) {
  const auto offer = std::ranges::find(offers, name, &Offer::name);
  if (offer != offers.end() && offer->is_enabled) return;
  fail<DeviceError>("it needs the extension {}, which Weft does not have on {}.", name,
                    adapter.info.id);
}

}  // namespace

SpirvRules spirv_rules_of(const Report& report) {
  return {.vulkan_minor_version = VK_API_VERSION_MINOR(report.api_version),
          .scalar_layout = report.features_1_2.scalarBlockLayout == VK_TRUE,
          .std430_uniforms = report.features_1_2.uniformBufferStandardLayout == VK_TRUE,
          .local_size_ids = report.features_1_3.maintenance4 == VK_TRUE};
}

void require_support(const Adapter& adapter, const ValidSpirv& module) {
  const Report& report = adapter.report;
  if (!report.robust_pipelines.pipelineRobustness && !report.features.robustBufferAccess) {
    fail<DeviceError>(
        "{} cannot keep a raw shader within its buffers. Create the device with the feature "
        "pipelineRobustness or robustBufferAccess.",
        adapter.info.id);
  }
  const std::vector<Offer> capabilities = capabilities_on_offer(adapter);
  const std::vector<Offer> extensions = extensions_on_offer(report);
  for (const SpirvInstruction& instruction : module.instructions()) {
    if (instruction.op == spv::Op::OpCapability) {
      require_capability(adapter, capabilities, instruction.operands[0]);
    } else if (instruction.op == spv::Op::OpExtension) {
      require_extension(adapter, extensions, instruction.text(0));
    }
  }
}

}  // namespace weft::backend::vulkan
