#pragma once

// What every back end offers. It knows nothing about tensors: it reports capabilities, moves bytes,
// compiles kernels and runs dispatches. All work on a device happens in the order of the calls.
// Every function may be called from any thread, and buffers may be released on any thread.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lang/ir.h"
#include "weft/device.h"

namespace weft::backend {

struct Capabilities {
  lang::Features features;
  /// Buffers are host memory and HostPrograms run, so the planner picks the CPU's own kernels.
  bool host_kernels = false;
  uint64_t max_buffer_bytes = 0;
  /// Groups that can run side by side on cores of their own; 0 if the driver does not say.
  uint32_t compute_units = 0;
  /// A software driver: it takes seconds to compile unrolled code, and gains nothing from it.
  bool prefers_short_code = false;
};

struct OpenOptions {
  std::string label;  ///< Goes into `info().label`, and to the API's debug names.
  std::optional<uint64_t> memory_cap;
  std::string restrictions;  ///< For a GPU, as backend/restrictions.h reads them.
};

/// Device memory, with undefined contents at first. It starts on a multiple of 16 bytes and is
/// padded to one. It may be released while queued work uses it, and keeps its device alive.
class Buffer {
 public:
  explicit Buffer(uint64_t bytes) : bytes_(bytes) {}
  virtual ~Buffer() = default;
  uint64_t bytes() const { return bytes_; }

 private:
  uint64_t bytes_;
};

/// A compiled kernel. It may be released while queued work uses it.
class Program {
 public:
  virtual ~Program() = default;
};

using HostFunction =
    std::function<void(std::span<std::byte* const> buffers, std::span<const uint32_t> params)>;

/// A kernel in plain C++, for devices with `host_kernels`. It is called once, whatever the grid.
class HostProgram final : public Program {
 public:
  explicit HostProgram(HostFunction function) : function_(std::move(function)) {}
  const HostFunction& function() const { return function_; }

 private:
  HostFunction function_;
};

struct Dispatch {
  const Program* program = nullptr;
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::span<Buffer* const> buffers;  ///< By binding.
  std::span<const uint32_t> params;
  /// It must wait for every earlier dispatch of the same `submit`.
  bool barrier = false;
  /// Roughly the bytes moved plus the arithmetic done, for cutting long queues.
  uint64_t cost = 0;
};

/// Bytes on their way to the host.
class Readback {
 public:
  virtual ~Readback() = default;
  virtual bool ready() = 0;
  /// Waits for this copy alone, not for work queued after it. Valid while this object lives.
  virtual std::span<const std::byte> wait() = 0;
};

/// Names the work queued so far; later tickets are larger.
using Ticket = uint64_t;

class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Capabilities& capabilities() const = 0;
  virtual MemoryUsage memory() const = 0;
  /// Whether a call has found that the device can run nothing more. It does not wait. From then on
  /// all work throws DeviceError, and the users who open this device are given a new instance.
  virtual bool is_lost() const { return false; }

  /// Throws MemoryError. `bytes` may be 0.
  virtual std::shared_ptr<Buffer> allocate(uint64_t bytes) = 0;
  /// `bytes` may be reused as soon as this returns.
  virtual void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) = 0;
  /// Queues a copy to the host and starts it, without waiting.
  virtual std::shared_ptr<Readback> read(Buffer& buffer, uint64_t offset, uint64_t bytes) = 0;

  /// Compiles side by side where it can. The caller caches programs in memory.
  virtual std::vector<std::shared_ptr<Program>> compile(
      std::span<const lang::Kernel* const> kernels) = 0;

  /// Starts the dispatches without waiting for them.
  virtual Ticket submit(std::span<const Dispatch> dispatches) = 0;
  /// False if the time ran out first.
  virtual bool wait(Ticket ticket, std::chrono::nanoseconds timeout) = 0;
  virtual void synchronize() = 0;

  /// Runs the dispatches one by one, waits, and gives the device's seconds for each.
  virtual std::vector<double> submit_timed(std::span<const Dispatch> dispatches) = 0;

  /// Copies one square RGBA8 texture, `side` texels wide, to another `copies` times, waits, and
  /// gives the seconds that all the copies took. Nothing on a device without textures.
  virtual std::optional<double> time_texture_copies(uint32_t /*side*/, uint32_t /*copies*/) {
    return std::nullopt;
  }
};

}  // namespace weft::backend
