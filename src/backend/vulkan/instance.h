#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "backend/vulkan/api.h"

namespace weft::backend::vulkan {

/// The newest version whose features Weft can list. It needs only 1.2.
inline constexpr uint32_t newest_api_version = VK_API_VERSION_1_4;

/// Throws DeviceError, saying what to install.
PFN_vkGetInstanceProcAddr open_loader();

/// The process's connection to the Vulkan loader. It is never closed: making one is slow, and
/// drivers do not survive being unloaded at exit.
class Instance {
 public:
  /// Throws DeviceError, saying what to install, if there is no loader or no driver.
  static Instance& get();

  const Api& api() const { return api_; }
  VkInstance handle() const { return handle_; }
  bool can_name_objects() const { return can_name_objects_; }

  /// What the validation layers have said since the last call. Empty without `WEFT_VALIDATE`.
  std::string take_validation_messages();

 private:
  Instance();
  void create(bool validate);
  void listen_to_validation();
  static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                                   VkDebugUtilsMessageTypeFlagsEXT,
                                                   const VkDebugUtilsMessengerCallbackDataEXT* data,
                                                   void* self);

  Api api_;
  VkInstance handle_ = VK_NULL_HANDLE;
  bool can_name_objects_ = false;
  std::atomic<bool> has_messages_ = false;
  std::mutex mutex_;
  std::string messages_;
};

}  // namespace weft::backend::vulkan
