#pragma once

#include <atomic>

#include "backend/vulkan/adapter.h"

namespace weft::backend::vulkan {

/// An open VkDevice with its functions. It must outlive all that is made from it. The device is
/// created and destroyed here, unless the adapter comes with an application's.
class Context {
 public:
  explicit Context(Adapter adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Adapter& adapter() const { return adapter_; }
  /// For errors: the id, and the label if there is one.
  const std::string& name() const { return name_; }
  const Api& api() const { return api_; }
  const Handles& handles() const { return handles_; }
  VkDevice device() const { return handles_.device; }

  bool is_lost() const { return loss_ != nullptr; }
  /// Makes every later check fail. `cause` completes "lost, to ...", and the first one stands.
  void lose(const char* cause) const;

  /// Throws if `result` is an error, if the device has been lost, or if the validation layers have
  /// spoken since the last check.
  void check(VkResult result, std::string_view action) const;

  /// Takes over `handle` from a call that gave `result`.
  template <class Handle, class Destroy>
  Owned<Handle> own(VkResult result, Handle handle, Destroy destroy,
                    std::string_view action) const {
    if (result < VK_SUCCESS) check(result, action);
    Owned<Handle> owned(new Handle(handle), [device = device(), destroy](const Handle* held) {
      destroy(device, *held, nullptr);
      delete held;
    });
    check(result, action);
    return owned;
  }

  /// Calls one of the vkCreate functions.
  template <class Info, class Handle, class Destroy>
  Owned<Handle> create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*,
                                                 const VkAllocationCallbacks*, Handle*),
                       Destroy destroy, const Info& info, std::string_view action) const {
    Handle handle = VK_NULL_HANDLE;
    const VkResult result = make(device(), &info, nullptr, &handle);
    return own(result, handle, destroy, action);
  }

 private:
  bool owns_device() const { return adapter_.handles.device == VK_NULL_HANDLE; }
  void give_debug_name() const;
  std::string take_validation_messages() const;

  Adapter adapter_;
  std::string name_;
  Api api_;
  Handles handles_;
  mutable std::atomic<const char*> loss_ = nullptr;
};

}  // namespace weft::backend::vulkan
