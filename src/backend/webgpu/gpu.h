#pragma once

// The part of WebGPU that Weft uses. A binding implements this file: native/ over wgpu-native, and
// web/ over navigator.gpu. The calls are coarse, so that few of them cross a language
// boundary. Only the two functions named `wait` block on the GPU, and each has a form that polls.
// Any thread may call. Failures throw DeviceError or MemoryError.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backend/backend.h"
#include "lang/wgsl/wgsl.h"

// WebGPU's objects, under the names that webgpu.h gives them. Only a binding looks inside.
struct WGPUBindGroupImpl;
struct WGPUBufferImpl;
struct WGPUComputePipelineImpl;
struct WGPUBindGroupLayoutImpl;
struct WGPUQuerySetImpl;
struct WGPUTextureImpl;

namespace weft::backend::webgpu {

// Any of these may be released while submitted work uses it.
using BindGroup = std::shared_ptr<WGPUBindGroupImpl>;
using GpuBuffer = std::shared_ptr<WGPUBufferImpl>;
using QuerySet = std::shared_ptr<WGPUQuerySetImpl>;
using Texture = std::shared_ptr<WGPUTextureImpl>;

struct Pipeline {
  std::shared_ptr<WGPUComputePipelineImpl> handle;
  std::shared_ptr<WGPUBindGroupLayoutImpl> layout;
};

enum class Usage : uint8_t { storage, params, download, timestamps };

struct Slot {
  /// `params` is a uniform buffer with a dynamic offset; a pipeline has exactly one.
  enum class Kind : uint8_t { input, output, params, uniform };

  uint32_t binding = 0;
  Kind kind = Kind::input;
};

struct PipelineSource {
  std::string label;
  std::string wgsl;
  std::vector<Slot> slots;
  std::string entry_point = "main";
};

struct Binding {
  uint32_t binding = 0;
  WGPUBufferImpl* buffer = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

/// Launches in a row share one compute pass, unless they are timed.
struct Launch {
  WGPUComputePipelineImpl* pipeline = nullptr;
  BindGroup arguments;
  uint32_t params_offset = 0;
  std::array<uint32_t, 3> groups{};
  /// If set, the start is written to `first_timestamp` and the end to the one after it.
  WGPUQuerySetImpl* timestamps = nullptr;
  uint32_t first_timestamp = 0;
};

/// To the start of `target`.
struct CopyBuffer {
  WGPUBufferImpl* source = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
  WGPUBufferImpl* target = nullptr;
};

struct CopyTexture {
  WGPUTextureImpl* source = nullptr;
  WGPUTextureImpl* target = nullptr;
  uint32_t side = 0;
};

struct ResolveTimestamps {
  WGPUQuerySetImpl* source = nullptr;
  uint32_t count = 0;
  WGPUBufferImpl* target = nullptr;
};

using Command = std::variant<Launch, CopyBuffer, CopyTexture, ResolveTimestamps>;

/// A download buffer that the host can read once the work on it is done. Destruction unmaps it.
class Mapping {
 public:
  virtual ~Mapping() = default;
  /// Whether it has succeeded or failed, as far as `Gpu::finished` has seen.
  virtual bool settled() const = 0;
  virtual std::span<const std::byte> wait() = 0;
};

/// An open device and its queue. Offsets and sizes are multiples of 4 bytes.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual lang::wgsl::Dialect::Compiler shader_compiler() const = 0;
  virtual double seconds_per_timestamp() const = 0;

  /// Null if memory is short.
  virtual GpuBuffer create_buffer(uint64_t bytes, Usage usage) = 0;
  /// A storage buffer starts a new life, in which no earlier failure to fill it counts.
  virtual void reuse(WGPUBufferImpl* /*buffer*/) {}
  /// Square, of RGBA8, and full of noise.
  virtual Texture create_texture(uint32_t side) = 0;
  virtual QuerySet create_timestamps(uint32_t count) = 0;
  /// Compiles side by side.
  virtual std::vector<Pipeline> create_pipelines(std::span<const PipelineSource> sources) = 0;
  virtual BindGroup create_bind_group(const Pipeline& pipeline,
                                      std::span<const Binding> bindings) = 0;

  /// Throws if an application has destroyed its storage buffer, which must then not be submitted.
  virtual void check_not_destroyed(WGPUBufferImpl* buffer) = 0;

  /// Copies `bytes` now. They arrive at the start of the next submission.
  virtual void write(WGPUBufferImpl* buffer, uint64_t offset, std::span<const std::byte> bytes) = 0;
  /// If this throws, none of the commands runs.
  virtual Ticket submit(std::span<const Command> commands) = 0;
  /// Follows `ticket`, the last submission that uses the buffer. The Gpu must outlive the result.
  virtual std::unique_ptr<Mapping> map(WGPUBufferImpl* buffer, uint64_t bytes, Ticket ticket) = 0;

  /// As far as the calls so far have shown.
  virtual bool is_lost() const { return false; }
  /// The last submission that is known to be done.
  virtual Ticket finished() = 0;
  virtual void wait(Ticket ticket) = 0;
};

struct Adapter {
  DeviceInfo info;  ///< Without an id.
  /// Opens it with the label, limits and optional features of `wanted`, a cut of `info`.
  std::function<std::unique_ptr<Gpu>(const DeviceInfo& wanted)> open;
};

/// Throws DeviceError, saying how to get it, if WebGPU itself is missing.
std::vector<Adapter> find_adapters();

}  // namespace weft::backend::webgpu
