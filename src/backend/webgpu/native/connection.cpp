#include "backend/webgpu/native/connection.h"

#include <cctype>

#include "backend/loss.h"
#include "core/format.h"

namespace weft::backend::webgpu::native {
namespace {

/// Catches the errors of one kind until it is destroyed, and leaves the first in `message`.
class ErrorScope {
 public:
  ErrorScope(const Connection& connection, WGPUErrorFilter filter, std::string& message)
      : connection_(connection), message_(message) {
    connection.api.wgpuDevicePushErrorScope(connection.device.get(), filter);
  }
  ErrorScope(const ErrorScope&) = delete;
  ErrorScope& operator=(const ErrorScope&) = delete;
  ~ErrorScope() {
    // wgpu-native calls back before it returns.
    const auto keep = [](WGPUPopErrorScopeStatus, WGPUErrorType, WGPUStringView text, void* message,
                         void*) { *static_cast<std::string*>(message) = from_wgpu(text); };
    connection_.api.wgpuDevicePopErrorScope(
        connection_.device.get(),
        {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = keep, .userdata1 = &message_});
  }

 private:
  const Connection& connection_;
  std::string& message_;
};

/// A lost device tells only the callback of whoever opened it, but it also refuses to make this.
void probe_for_loss(const Connection& connection) {
  const WGPUBindGroupLayoutDescriptor empty{};
  const Api& api = connection.api;
  api.wgpuBindGroupLayoutRelease(
      api.wgpuDeviceCreateBindGroupLayout(connection.device.get(), &empty));
}

}  // namespace

std::string causes(std::string_view message) {
  constexpr std::string_view heading = "Caused by:";
  if (const size_t at = message.find(heading); at != std::string_view::npos) {
    message.remove_prefix(at + heading.size());
  }
  std::string line;
  for (const char letter : message) {
    if (std::isspace(static_cast<unsigned char>(letter)) == 0) {
      line += letter;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  return line.substr(0, line.find_last_not_of(". ") + 1);
}

void Connection::give_up(std::string_view action) const {
  *lost = true;
  fail_lost(name, action, "a driver reset, a lack of memory or its owner's destroying it");
}

void Connection::checked(std::string_view action, const std::function<void()>& calls,
                         const std::function<void()>& then) const {
  if (*lost) give_up(action);
  const std::scoped_lock lock(*mutex);
  std::string invalid;
  std::string out_of_memory;
  std::string refusal;
  {
    const ErrorScope validation(*this, WGPUErrorFilter_Validation, invalid);
    const ErrorScope memory(*this, WGPUErrorFilter_OutOfMemory, out_of_memory);
    calls();
    const ErrorScope loss(*this, WGPUErrorFilter_Validation, refusal);
    probe_for_loss(*this);
  }
  if (!refusal.empty()) give_up(action);
  // wgpu-native files most failed allocations under validation.
  if (!out_of_memory.empty() || invalid.find("Not enough memory") != std::string::npos) {
    fail<MemoryError>("{} could not {}: out of memory. Free some, or use another device.", name,
                      action);
  }
  // A user's shader is at fault, and the compiler's lines point into it.
  if (const size_t at = invalid.find("Shader ");
      at != std::string::npos && invalid.find("CreateShaderModule") < at) {
    fail<ValueError>("{} could not {}:\n{}", name, action,
                     invalid.substr(at, invalid.find_last_not_of(" \n") + 1 - at));
  }
  if (!invalid.empty()) {
    fail<DeviceError>("{} could not {}. WebGPU's validation says: {}.", name, action,
                      causes(invalid));
  }
  if (then) then();
}

}  // namespace weft::backend::webgpu::native
