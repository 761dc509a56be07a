#include "backend/webgpu/native/panics.h"

#include <system_error>
#include <thread>

#include "core/log.h"

namespace weft::backend::webgpu::native {
namespace {

/// Rust then takes the thread to be still panicking, and wgpu-native frees nothing on it.
thread_local bool has_panicked = false;

}  // namespace

void note_panic_on_this_thread() { has_panicked = true; }

void release_object(const std::function<void()>& release) {
  if (!has_panicked) {
    completes(release);
    return;
  }
  try {
    std::thread([&] { completes(release); }).join();
  } catch (const std::system_error& no_thread) {
    log(LogLevel::debug, no_thread.what());
  }
}

}  // namespace weft::backend::webgpu::native
