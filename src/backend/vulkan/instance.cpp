#include "backend/vulkan/instance.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/format.h"
#include "core/os.h"
#include "core/parse.h"

namespace weft::backend::vulkan {
namespace {

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr size_t most_message_bytes = 8192;

PFN_vkGetInstanceProcAddr entry_point_of(const std::string& name) {
  const auto library = os::SharedLibrary::open(name);
  void* entry = library ? library->symbol("vkGetInstanceProcAddr") : nullptr;
  return reinterpret_cast<PFN_vkGetInstanceProcAddr>(entry);
}

void require_version_1_2(const Api& api) {
  uint32_t version = VK_API_VERSION_1_0;
  if (api.vkEnumerateInstanceVersion != nullptr) api.vkEnumerateInstanceVersion(&version);
  if (version < VK_API_VERSION_1_2) {
    fail<DeviceError>("Vulkan: the loader has version 1.{}, and Weft needs 1.2. Update it.",
                      VK_API_VERSION_MINOR(version));
  }
}

void require_validation_layer(const Api& api) {
  const auto layers =
      enumerate<VkLayerProperties>("list its layers", api.vkEnumerateInstanceLayerProperties);
  if (std::ranges::none_of(layers, [](const VkLayerProperties& layer) {
        return std::string_view(layer.layerName) == validation_layer;
      })) {
    fail<DeviceError>(
        "Vulkan: WEFT_VALIDATE is set, but the validation layers are missing. Install them "
        "(vulkan-validationlayers on Debian and Ubuntu), or unset the variable.");
  }
}

/// Those of the loader and the drivers, if `layer` is null.
std::vector<VkExtensionProperties> extensions_of(const Api& api, const char* layer) {
  return enumerate<VkExtensionProperties>("list extensions", [&](uint32_t* count, auto items) {
    return api.vkEnumerateInstanceExtensionProperties(layer, count, items);
  });
}

VkLayerSettingEXT validation_setting(const char* name, bool on) {
  static constexpr std::array<VkBool32, 2> values{VK_FALSE, VK_TRUE};
  return {validation_layer, name, VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &values.at(on ? 1 : 0)};
}

}  // namespace

PFN_vkGetInstanceProcAddr open_loader() {
  if (const auto name = os::environment("WEFT_VULKAN_LIBRARY")) {
    if (const auto entry = entry_point_of(*name)) return entry;
    fail<DeviceError>("Vulkan: no loader was found at '{}'. Correct or unset WEFT_VULKAN_LIBRARY.",
                      *name);
  }
  for (const char* name :
       {"libvulkan.so.1", "vulkan-1.dll", "libvulkan.1.dylib", "libMoltenVK.dylib"}) {
    if (const auto entry = entry_point_of(name)) return entry;
  }
  fail<DeviceError>(
      "Vulkan: no loader was found. Install your GPU's driver and the loader (libvulkan1 on Debian "
      "and Ubuntu, vulkan-loader on Fedora, MoltenVK on macOS).");
}

Instance& Instance::get() {
  static auto* const instance = new Instance();
  return *instance;
}

Instance::Instance() {
  api_.vkGetInstanceProcAddr = open_loader();
  api_.load_global_functions();
  require_version_1_2(api_);
  const bool validate = parse_switch(os::environment("WEFT_VALIDATE"));
  if (validate) require_validation_layer(api_);
  create(validate);
  api_.load_instance_functions(handle_);
  if (validate) listen_to_validation();
}

void Instance::create(bool validate) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "Weft",
                                      .apiVersion = newest_api_version};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  std::vector<const char*> extensions;

  const auto offered = extensions_of(api_, nullptr);
  if (has_extension(offered, VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }

  // Without their cache, the layers run spirv-val on every module.
  const std::array settings{validation_setting("check_shaders", true),
                            validation_setting("check_shaders_caching", false),
                            validation_setting("validate_sync", true)};
  VkLayerSettingsCreateInfoEXT layer_settings{
      .sType = VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
      .settingCount = static_cast<uint32_t>(settings.size()),
      .pSettings = settings.data()};
  can_name_objects_ = validate || has_extension(offered, VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  if (can_name_objects_) extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  if (validate) {
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
  }
  if (validate &&
      has_extension(extensions_of(api_, validation_layer), VK_EXT_LAYER_SETTINGS_EXTENSION_NAME)) {
    extensions.push_back(VK_EXT_LAYER_SETTINGS_EXTENSION_NAME);
    chain(info, layer_settings);
  }

  info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  const VkResult result = api_.vkCreateInstance(&info, nullptr, &handle_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    fail<DeviceError>(
        "Vulkan: no driver was found. Install your GPU's driver (mesa-vulkan-drivers for AMD and "
        "Intel). An NVIDIA container needs NVIDIA_DRIVER_CAPABILITIES=all.");
  }
  check(result, "Vulkan", "start");
}

void Instance::listen_to_validation() {
  const VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = this};
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  check(api_.vkCreateDebugUtilsMessengerEXT(handle_, &info, nullptr, &messenger), "Vulkan",
        "listen to the validation layers");
}

VkBool32 Instance::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                              VkDebugUtilsMessageTypeFlagsEXT,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
  auto& instance = *static_cast<Instance*>(self);
  const std::scoped_lock lock(instance.mutex_);
  if (instance.messages_.size() < most_message_bytes) {
    const char* rule = data->pMessageIdName != nullptr ? data->pMessageIdName : "";
    instance.messages_ += format("\n[{}] {}", rule, data->pMessage);
  }
  instance.has_messages_ = true;
  return VK_FALSE;
}

std::string Instance::take_validation_messages() {
  if (!has_messages_) return {};
  const std::scoped_lock lock(mutex_);
  has_messages_ = false;
  return std::exchange(messages_, {});
}

}  // namespace weft::backend::vulkan
