#include "backend/webgpu/native/api.h"

#include <string>
#include <utility>

#include "core/format.h"
#include "core/os.h"

namespace weft::backend::webgpu::native {
namespace {

/// Each major release changes the layout of the structures that the functions take.
constexpr uint32_t release = 27;

[[noreturn]] void fail_to_load(std::string_view origin, std::string_view problem) {
  fail<DeviceError>(
      "WebGPU: {} {}. Install wgpu-native {}.0.4 (conda-forge has it, as do the releases of "
      "github.com/gfx-rs/wgpu-native), and set WEFT_WGPU_NATIVE to the path of its {}.",
      origin, problem, release, WEFT_WGPU_LIBRARY);
}

Api open_library() {
  const auto chosen = os::environment("WEFT_WGPU_NATIVE");
  const std::string origin =
      chosen ? weft::format("'{}', from WEFT_WGPU_NATIVE,", *chosen) : WEFT_WGPU_LIBRARY;
  const auto library = os::SharedLibrary::open(chosen.value_or(WEFT_WGPU_LIBRARY));
  if (!library) fail_to_load(origin, "is missing or cannot be loaded");
  return {[library](const char* name) { return library->symbol(name); }, origin};
}

}  // namespace

Api::Api() : Api(open_library()) {}

Api::Api(FindFunction finder, std::string_view origin) : find(std::move(finder)) {
  const auto version = reinterpret_cast<decltype(&wgpuGetVersion)>(find("wgpuGetVersion"));
  if (version == nullptr) fail_to_load(origin, "is not wgpu-native");
  if (const uint32_t major = version() >> 24; major != release) {
    fail_to_load(origin, weft::format("is wgpu-native {}", major));
  }
  const auto require = [&](const char* name) {
    void* function = find(name);
    if (function == nullptr) fail_to_load(origin, weft::format("lacks {}", name));
    return function;
  };
#define WEFT_LOAD(name) name = reinterpret_cast<decltype(name)>(require(#name));
  WEFT_WGPU_FUNCTIONS(WEFT_LOAD)
}

}  // namespace weft::backend::webgpu::native
