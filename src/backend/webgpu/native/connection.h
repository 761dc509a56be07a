#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "backend/webgpu/native/api.h"

namespace weft::backend::webgpu::native {

/// A device of wgpu-native's, whether Weft opened it or an application did.
struct Connection {
  /// Makes `calls` under error scopes, and throws MemoryError or DeviceError if one of them failed
  /// or the device is lost. wgpu-native panics on a submission that has either fault, so such
  /// a step goes in `then`, which follows with `mutex` still held.
  void checked(std::string_view action, const std::function<void()>& calls,
               const std::function<void()>& then = {}) const;
  /// Makes one of the calls that panic when they fail, and throws DeviceError if it does.
  template <class Call>
  void guarded(std::string_view action, const Call& call) const {
    if (*lost || !completes(call)) give_up(action);
  }
  [[noreturn]] void give_up(std::string_view action) const;

  Api api;
  std::string name;  ///< For errors and debuggers: see `name_with_label`.
  std::shared_ptr<WGPUInstanceImpl> instance;
  std::shared_ptr<WGPUAdapterImpl> adapter;
  std::shared_ptr<WGPUDeviceImpl> device;
  /// A device has one stack of error scopes for all threads.
  std::shared_ptr<std::mutex> mutex;
  std::shared_ptr<std::atomic<bool>> lost;
};

/// The chain of causes in one of wgpu's messages, on one line.
std::string causes(std::string_view message);

}  // namespace weft::backend::webgpu::native
