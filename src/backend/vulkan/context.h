#pragma once

#include "backend/vulkan/adapter.h"

namespace weft::backend::vulkan {

/// An open VkDevice with its functions. It must outlive all that is made from it.
class Context {
 public:
  explicit Context(Adapter adapter);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  const Adapter& adapter() const { return adapter_; }
  const std::string& id() const { return adapter_.info.id; }
  const Api& api() const { return api_; }
  VkDevice device() const { return device_; }

  /// Throws if `result` is an error, or if the validation layers have spoken since the last check.
  void check(VkResult result, std::string_view action) const;

  /// Takes over `handle` from a call that gave `result`.
  template <class Handle, class Destroy>
  Owned<Handle> own(VkResult result, Handle handle, Destroy destroy,
                    std::string_view action) const {
    if (result < VK_SUCCESS) check(result, action);
    Owned<Handle> owned(new Handle(handle), [device = device_, destroy](const Handle* held) {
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
    const VkResult result = make(device_, &info, nullptr, &handle);
    return own(result, handle, destroy, action);
  }

 private:
  Adapter adapter_;
  Api api_;
  VkDevice device_ = VK_NULL_HANDLE;
};

}  // namespace weft::backend::vulkan
