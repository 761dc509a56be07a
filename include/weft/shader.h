#pragma once

// Compute shaders that were written in WGSL or compiled to SPIR-V elsewhere.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/kernel/launch.h"

namespace weft {

namespace custom {
struct LoadedShader;
}

struct ShaderOptions {
  std::string name = {};         ///< For errors. By default that of the entry point.
  std::string entry_point = {};  ///< Needed only if there are several.
};

/// A raw shader, which is called as a Kernel is. Copies are cheap, and threads may share one. Equal
/// code is read once, and compiled once for each device.
class Shader {
 public:
  /// For WebGPU devices. Raises ValueError if its declarations are invalid; a fault within a
  /// function is found by the device's compiler, at the first call.
  static Shader wgsl(std::string_view source, const ShaderOptions& options = {});
  /// For Vulkan devices. Raises ValueError if the module is invalid.
  static Shader spirv(std::span<const std::byte> module, const ShaderOptions& options = {});
  static Shader spirv(std::span<const uint32_t> module, const ShaderOptions& options = {}) {
    return spirv(std::as_bytes(module), options);
  }

  /// The same shader with a grid and outputs. The shader itself fixes the group. The outputs go to
  /// the last of the writable bindings, which then take no argument.
  Shader with(const kernel::Launch& launch) const;

  /// The arguments fill the bindings in their order, and then the push constants: an array for a
  /// storage buffer, and a number for each field of a uniform. Gives one lazy array for each
  /// writable binding; the arrays that were passed do not change.
  std::vector<Array> call(const kernel::Arguments& arguments) const;
  /// The same, for a shader with one writable binding.
  template <class... Args>
  Array operator()(const Args&... arguments) const {
    return call_for_one({kernel::Argument(arguments)...});
  }

  const std::string& name() const { return name_; }
  /// Sixteen hexadecimal digits, of the code and the entry point.
  const std::string& hash() const;
  /// What it takes, such as "x: f32[], y: writable f32[], params: (f32, u32)".
  std::string signature() const;

 private:
  Shader(std::shared_ptr<const custom::LoadedShader> loaded, const std::string& name);
  Array call_for_one(const kernel::Arguments& arguments) const;

  std::shared_ptr<const custom::LoadedShader> loaded_;
  std::string name_;
  kernel::Launch launch_;
};

}  // namespace weft
