#pragma once

// Runs traced kernels on a back end, with vectors for buffers.

#include <doctest/doctest.h>

#include <cstring>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "backend/backend.h"
#include "lang/memory.h"

namespace weft::backend::testing {

using Body = std::function<void()>;
using Grid = std::array<uint32_t, 3>;

struct Compiled {
  lang::Traced traced;
  std::shared_ptr<Program> program;

  Dispatch dispatch(std::span<Buffer* const> buffers, Grid groups = {1, 1, 1}) const {
    return {program.get(), groups, buffers, traced.params, true};
  }
};

struct Target {
  const lang::Features& features() const { return device->capabilities().features; }

  Compiled compile(uint32_t threads, const Body& body) const;
  void run(uint32_t threads, Grid groups, const std::vector<std::shared_ptr<Buffer>>& buffers,
           const Body& body) const;

  template <class T>
  std::shared_ptr<Buffer> upload(const std::vector<T>& values) const {
    auto buffer = device->allocate(values.size() * sizeof(T));
    device->write(*buffer, 0, std::as_bytes(std::span(values)));
    return buffer;
  }
  template <class T>
  std::shared_ptr<Buffer> zeros(size_t count) const {
    return upload(std::vector<T>(count));
  }
  template <class T>
  std::vector<T> download(const std::shared_ptr<Buffer>& buffer) const {
    return elements<T>(*device->read(*buffer, 0, buffer->bytes()));
  }
  template <class T>
  static std::vector<T> elements(Readback& readback) {
    const auto bytes = readback.wait();
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  std::string name;
  std::shared_ptr<Device> device;
  /// Sees each kernel before it is compiled.
  std::function<void(const lang::Kernel&)> inspect;
};

/// A simulated GPU with every feature, and the sizes of a current NVIDIA card.
Target simulated_large_gpu();

/// Freshly opened: the best Vulkan device, and the same with no optional feature, 128 bytes of push
/// constants and no shared heap. None in a build without Vulkan.
std::vector<Target> vulkan_targets();

/// Freshly opened: the best WebGPU device, with its own limits and with the portable ones. None in
/// a build without WebGPU.
std::vector<Target> webgpu_targets();

/// Those, the CPU and the simulated GPU.
std::vector<Target> all_targets();

/// The same words on every run.
std::vector<uint32_t> random_words(size_t count, uint32_t seed = 1);

/// A check that every device must pass.
struct KernelCase {
  const char* name;
  void (*check)(const Target&);
};
std::vector<KernelCase> arithmetic_cases();
std::vector<KernelCase> memory_cases();
std::vector<KernelCase> group_cases();

}  // namespace weft::backend::testing
