#include "backend/vulkan/feature_names.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace weft::backend::vulkan {
namespace {

// The flags of each structure, in the order of its members. A space ends each name.

constexpr std::string_view core_1_0 =
    "robustBufferAccess fullDrawIndexUint32 imageCubeArray independentBlend geometryShader "
    "tessellationShader sampleRateShading dualSrcBlend logicOp multiDrawIndirect "
    "drawIndirectFirstInstance depthClamp depthBiasClamp fillModeNonSolid depthBounds wideLines "
    "largePoints alphaToOne multiViewport samplerAnisotropy textureCompressionETC2 "
    "textureCompressionASTC_LDR textureCompressionBC occlusionQueryPrecise "
    "pipelineStatisticsQuery vertexPipelineStoresAndAtomics fragmentStoresAndAtomics "
    "shaderTessellationAndGeometryPointSize shaderImageGatherExtended "
    "shaderStorageImageExtendedFormats shaderStorageImageMultisample "
    "shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat "
    "shaderUniformBufferArrayDynamicIndexing shaderSampledImageArrayDynamicIndexing "
    "shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing "
    "shaderClipDistance shaderCullDistance shaderFloat64 shaderInt64 shaderInt16 "
    "shaderResourceResidency shaderResourceMinLod sparseBinding sparseResidencyBuffer "
    "sparseResidencyImage2D sparseResidencyImage3D sparseResidency2Samples "
    "sparseResidency4Samples sparseResidency8Samples sparseResidency16Samples "
    "sparseResidencyAliased variableMultisampleRate inheritedQueries ";

constexpr std::string_view core_1_1 =
    "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 "
    "storageInputOutput16 multiview multiviewGeometryShader multiviewTessellationShader "
    "variablePointersStorageBuffer variablePointers protectedMemory samplerYcbcrConversion "
    "shaderDrawParameters ";

constexpr std::string_view core_1_2 =
    "samplerMirrorClampToEdge drawIndirectCount storageBuffer8BitAccess "
    "uniformAndStorageBuffer8BitAccess storagePushConstant8 shaderBufferInt64Atomics "
    "shaderSharedInt64Atomics shaderFloat16 shaderInt8 descriptorIndexing "
    "shaderInputAttachmentArrayDynamicIndexing shaderUniformTexelBufferArrayDynamicIndexing "
    "shaderStorageTexelBufferArrayDynamicIndexing shaderUniformBufferArrayNonUniformIndexing "
    "shaderSampledImageArrayNonUniformIndexing shaderStorageBufferArrayNonUniformIndexing "
    "shaderStorageImageArrayNonUniformIndexing shaderInputAttachmentArrayNonUniformIndexing "
    "shaderUniformTexelBufferArrayNonUniformIndexing "
    "shaderStorageTexelBufferArrayNonUniformIndexing "
    "descriptorBindingUniformBufferUpdateAfterBind descriptorBindingSampledImageUpdateAfterBind "
    "descriptorBindingStorageImageUpdateAfterBind descriptorBindingStorageBufferUpdateAfterBind "
    "descriptorBindingUniformTexelBufferUpdateAfterBind "
    "descriptorBindingStorageTexelBufferUpdateAfterBind descriptorBindingUpdateUnusedWhilePending "
    "descriptorBindingPartiallyBound descriptorBindingVariableDescriptorCount "
    "runtimeDescriptorArray samplerFilterMinmax scalarBlockLayout imagelessFramebuffer "
    "uniformBufferStandardLayout shaderSubgroupExtendedTypes separateDepthStencilLayouts "
    "hostQueryReset timelineSemaphore bufferDeviceAddress bufferDeviceAddressCaptureReplay "
    "bufferDeviceAddressMultiDevice vulkanMemoryModel vulkanMemoryModelDeviceScope "
    "vulkanMemoryModelAvailabilityVisibilityChains shaderOutputViewportIndex shaderOutputLayer "
    "subgroupBroadcastDynamicId ";

constexpr std::string_view core_1_3 =
    "robustImageAccess inlineUniformBlock descriptorBindingInlineUniformBlockUpdateAfterBind "
    "pipelineCreationCacheControl privateData shaderDemoteToHelperInvocation "
    "shaderTerminateInvocation subgroupSizeControl computeFullSubgroups synchronization2 "
    "textureCompressionASTC_HDR shaderZeroInitializeWorkgroupMemory dynamicRendering "
    "shaderIntegerDotProduct maintenance4 ";

constexpr std::string_view core_1_4 =
    "globalPriorityQuery shaderSubgroupRotate shaderSubgroupRotateClustered shaderFloatControls2 "
    "shaderExpectAssume rectangularLines bresenhamLines smoothLines stippledRectangularLines "
    "stippledBresenhamLines stippledSmoothLines vertexAttributeInstanceRateDivisor "
    "vertexAttributeInstanceRateZeroDivisor indexTypeUint8 dynamicRenderingLocalRead maintenance5 "
    "maintenance6 pipelineProtectedAccess pipelineRobustness hostImageCopy pushDescriptor ";

constexpr std::string_view cooperative_matrix =
    "cooperativeMatrix cooperativeMatrixRobustBufferAccess ";

constexpr std::string_view bfloat16 =
    "shaderBFloat16Type shaderBFloat16DotProduct shaderBFloat16CooperativeMatrix ";

constexpr std::string_view float_atomics =
    "shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd shaderBufferFloat64Atomics "
    "shaderBufferFloat64AtomicAdd shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd "
    "shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd shaderImageFloat32Atomics "
    "shaderImageFloat32AtomicAdd sparseImageFloat32Atomics sparseImageFloat32AtomicAdd ";

template <const std::string_view& Names, class Features>
void add_flags(FeatureSet& names, const Features& features) {
  constexpr size_t header = requires { features.pNext; } ? sizeof(VkBaseInStructure) : 0;
  std::array<VkBool32, std::ranges::count(Names, ' ')> flags{};
  static_assert(sizeof features - header - sizeof flags < alignof(Features));
  std::memcpy(flags.data(), reinterpret_cast<const std::byte*>(&features) + header, sizeof flags);

  std::string_view rest = Names;
  for (const VkBool32 flag : flags) {
    const size_t length = rest.find(' ');
    if (flag != VK_FALSE) names.emplace(rest.substr(0, length));
    rest.remove_prefix(length + 1);
  }
}

}  // namespace

FeatureSet api_features(const Report& report) {
  FeatureSet names;
  for (const VkExtensionProperties& extension : report.extensions)
    names.emplace(extension.extensionName);
  add_flags<core_1_0>(names, report.features);
  add_flags<core_1_1>(names, report.features_1_1);
  add_flags<core_1_2>(names, report.features_1_2);
  add_flags<core_1_3>(names, report.features_1_3);
  add_flags<core_1_4>(names, report.features_1_4);
  add_flags<cooperative_matrix>(names, report.matrix_features);
  add_flags<bfloat16>(names, report.bfloat16);
  add_flags<float_atomics>(names, report.float_atomics);
  return names;
}

}  // namespace weft::backend::vulkan
