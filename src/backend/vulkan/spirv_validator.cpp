#include "backend/vulkan/spirv_validator.h"

#include <spirv-tools/libspirv.h>

#include <cstring>
#include <memory>

#include "core/format.h"
#include "core/os.h"

namespace weft::backend::vulkan {
namespace {

constexpr size_t header_words = 5;

/// It is opened at run time and not linked, because drivers bring other releases of it, whose
/// symbols must not be displaced.
void* find_in_spirv_tools(const char* name) {
  static const auto library = os::SharedLibrary::open(WEFT_SPIRV_TOOLS_LIBRARY);
  void* function = library ? library->symbol(name) : nullptr;
  if (function == nullptr) {
    fail<DeviceError>(
        "SPIR-V is validated before it runs, and {}, which comes with Weft, cannot be loaded. "
        "Install Weft again.",
        WEFT_SPIRV_TOOLS_LIBRARY);
  }
  return function;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name of a function.
#define WEFT_SPIRV_TOOLS(name) reinterpret_cast<decltype(&name)>(find_in_spirv_tools(#name))

spv_target_env environment_of(const SpirvRules& rules) {
  if (rules.vulkan_minor_version >= 4) return SPV_ENV_VULKAN_1_4;
  return rules.vulkan_minor_version == 3 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2;
}

template <class T>
auto owned(T* object, void (*destroy)(T*)) {
  return std::unique_ptr<T, void (*)(T*)>(object, destroy);
}

/// The message may quote the module's names, which are any bytes.
std::string printable(std::string message) {
  for (char& letter : message) {
    if (letter != '\n' && (letter < ' ' || letter > '~')) letter = '?';
  }
  return message.substr(0, message.find_last_not_of(" \n") + 1);
}

void validate(std::span<const uint32_t> words, const SpirvRules& rules) {
  const auto context = owned(WEFT_SPIRV_TOOLS(spvContextCreate)(environment_of(rules)),
                             WEFT_SPIRV_TOOLS(spvContextDestroy));
  const auto options = owned(WEFT_SPIRV_TOOLS(spvValidatorOptionsCreate)(),
                             WEFT_SPIRV_TOOLS(spvValidatorOptionsDestroy));
  WEFT_SPIRV_TOOLS(spvValidatorOptionsSetScalarBlockLayout)(options.get(), rules.scalar_layout);
  WEFT_SPIRV_TOOLS(spvValidatorOptionsSetUniformBufferStandardLayout)(options.get(),
                                                                      rules.std430_uniforms);
  WEFT_SPIRV_TOOLS(spvValidatorOptionsSetAllowLocalSizeId)(options.get(), rules.local_size_ids);

  spv_const_binary_t binary{words.data(), words.size()};
  spv_diagnostic found = nullptr;
  const spv_result_t result =
      WEFT_SPIRV_TOOLS(spvValidateWithOptions)(context.get(), options.get(), &binary, &found);
  const auto diagnostic = owned(found, WEFT_SPIRV_TOOLS(spvDiagnosticDestroy));
  if (result == SPV_SUCCESS) return;
  fail<ValueError>("the SPIR-V is invalid. The validator says: {}",
                   printable(diagnostic ? diagnostic->error : "it cannot be parsed."));
}

}  // namespace

ValidSpirv::ValidSpirv(std::string_view bytes, const SpirvRules& rules) : words_(bytes.size() / 4) {
  if (!words_.empty()) std::memcpy(words_.data(), bytes.data(), 4 * words_.size());
  if (words_.empty() || words_[0] != spv::MagicNumber) {
    fail<ValueError>(
        "this is not SPIR-V: it lacks the magic number. Pass the bytes that a compiler such as "
        "glslang or slangc wrote.");
  }
  if (bytes.size() % 4 != 0 || words_.size() <= header_words) {
    fail<ValueError>("the SPIR-V is cut short, at {} bytes. Pass the whole file.", bytes.size());
  }
  validate(words_, rules);
  for (std::span rest = std::span(words_).subspan(header_words); !rest.empty();) {
    const uint32_t length = rest[0] >> spv::WordCountShift;
    instructions_.push_back(
        {static_cast<spv::Op>(rest[0] & spv::OpCodeMask), rest.subspan(1, length - 1)});
    rest = rest.subspan(length);
  }
}

}  // namespace weft::backend::vulkan
