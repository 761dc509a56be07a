#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace weft::backend::webgpu::native {

/// A value on its way to a callback, which any thread may run. The hand-over is ordered here, since
/// WebGPU's header promises no order and ThreadSanitizer cannot see wgpu's locks.
template <class T>
class CallbackData {
 public:
  /// The result must reach `take` once.
  static void* give(T value) {
    auto* data = new CallbackData(std::move(value));
    data->given_.store(true, std::memory_order_release);
    return data;
  }

  static T take(void* given) {
    const std::unique_ptr<CallbackData> data(static_cast<CallbackData*>(given));
    data->given_.wait(false, std::memory_order_acquire);
    return std::move(data->value_);
  }

 private:
  explicit CallbackData(T value) : value_(std::move(value)) {}

  T value_;
  std::atomic<bool> given_ = false;
};

}  // namespace weft::backend::webgpu::native
