#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "core/format.h"
#include "diagnostics/timing.h"
#include "lang/memory.h"
#include "ops/internals.h"
#include "ops/interop.h"
#include "plan/engine.h"
#include "weft/benchmark.h"
#include "weft/ops.h"
#include "weft/random.h"

namespace weft {
namespace {

using diagnostics::median;
using diagnostics::seconds_of;
using ops::backend_of;

constexpr uint64_t mebibyte = 1 << 20;
/// For work that does not depend on the GPU's clocks, or that follows a full load at once.
constexpr double short_load_seconds = 0.1;

/// The largest power of two, up to `wanted`, that fits one buffer and leaves most memory alone.
uint64_t fitting_bytes(const Device& device, uint64_t wanted) {
  return std::bit_floor(std::min({wanted, backend_of(device).capabilities().max_buffer_bytes,
                                  device.memory().most_free().value_or(UINT64_MAX) / 8}));
}

/// Well past the caches of such a device, and no more than a weak one moves in a moment.
uint64_t streaming_bytes(const Device& device) {
  switch (device.info().kind) {
    case DeviceKind::discrete_gpu: return fitting_bytes(device, 512 * mebibyte);
    case DeviceKind::software_gpu: return fitting_bytes(device, 16 * mebibyte);
    default: return fitting_bytes(device, 128 * mebibyte);
  }
}

uint64_t transfer_bytes(const Device& device) {
  return std::min(streaming_bytes(device), 64 * mebibyte);
}

/// Random, because some GPUs compress regular data and draw less power on it.
Array random_array(const Shape& shape, DType dtype, const Device& device) {
  const Array values = random::uniform(random::key(0), shape, dtype, device) - 0.5;
  eval(values);
  return values;
}

Measurement copy_rate(const Device& device) {
  const uint64_t bytes = streaming_bytes(device);
  const Array source = random_array({static_cast<int64_t>(bytes / sizeof(float))}, f32, device);
  // Arrays are values, so nothing needs a plain copy. The factor is a run-time value.
  const Timing timing = benchmark(device, [&] { eval(source * 1); });
  return {2.0 * bytes / timing.seconds,
          weft::format("a kernel copies {}; bytes read plus written", format_bytes(bytes))};
}

Measurement texture_copy_rate(const Device& device) {
  constexpr uint64_t texel_bytes = 4;
  constexpr uint32_t copies = 16;
  const auto fitting = static_cast<uint64_t>(std::sqrt(streaming_bytes(device) / texel_bytes));
  const uint64_t widest = device.info().limit(limit::max_texture_dimension_2d).value_or(fitting);
  const auto side = static_cast<uint32_t>(std::bit_floor(std::min(fitting, widest)));
  std::vector<double> seconds(5);
  for (double& each : seconds) {
    const std::optional<double> taken = backend_of(device).time_texture_copies(side, copies);
    if (!taken) return {std::nullopt, "the device has no textures"};
    each = *taken;
  }
  return {2.0 * texel_bytes * side * side * copies / median(seconds),
          weft::format("{} copies of a {}x{} RGBA8 texture; bytes read plus written", copies, side,
                       side)};
}

Measurement upload_rate(const Device& device) {
  const std::vector<std::byte> source(transfer_bytes(device), std::byte{1});
  const auto buffer = backend_of(device).allocate(source.size());
  const auto upload = [&] {
    backend_of(device).write(*buffer, 0, source);
    // Some back ends stage every write until the next wait.
    device.synchronize();
  };
  return {source.size() / benchmark(device, upload, short_load_seconds).seconds,
          weft::format("{} from ordinary host memory to a buffer, and a wait",
                       format_bytes(source.size()))};
}

Measurement download_rate(const Device& device) {
  const uint64_t bytes = transfer_bytes(device);
  const Array source = random_array({static_cast<int64_t>(bytes / sizeof(float))}, f32, device);
  const auto download = [&] { source.read_async().bytes(); };
  return {bytes / benchmark(device, download, short_load_seconds).seconds,
          weft::format("{} from a buffer, until the host can read it", format_bytes(bytes))};
}

/// Doubles the matrices for as long as they fit and a product stays quick.
Measurement matmul_rate(const Device& device, DType dtype) {
  constexpr double longest_product_seconds = 0.1;
  constexpr int64_t smallest_side = 256;
  const uint64_t most_bytes = fitting_bytes(device, 4096 * 4096 * itemsize(dtype));
  const auto fits = [&](uint64_t side) { return side * side * itemsize(dtype) <= most_bytes; };
  int64_t side = smallest_side;
  while (side > 1 && !fits(side)) side /= 2;

  for (;; side *= 2) {
    const Array a = random_array({side, side}, dtype, device);
    const Array b = random_array({side, side}, dtype, device);
    const auto multiply = [&] { eval(matmul(a, b)); };
    const auto product_seconds = [&] {
      return seconds_of([&] {
        multiply();
        device.synchronize();
      });
    };
    product_seconds();  // Compiles.
    const double seconds = std::min(product_seconds(), product_seconds());
    if (fits(2 * side) && 8 * seconds < longest_product_seconds) continue;
    return {2.0 * side * side * side / benchmark(device, multiply).seconds,
            weft::format("matmul of two {0}x{0} {1} matrices, summed in f32", side, dtype)};
  }
}

/// A small kernel that no cache has seen, for it holds a fresh random constant.
lang::Kernel new_kernel(const Device& device) {
  constexpr uint32_t threads = 64;
  const auto salt = static_cast<uint32_t>(std::random_device()());
  const auto store_salt = [salt] {
    lang::Span::buffer(0, u32).store(lang::local_index(), lang::local_index() ^ salt);
  };
  lang::Kernel kernel =
      lang::trace("latency", backend_of(device).capabilities().features, threads, store_salt)
          .kernel;
  kernel.single_use = true;
  return kernel;
}

std::shared_ptr<backend::Program> compile(const Device& device, const lang::Kernel& kernel) {
  return backend_of(device).compile(std::array{&kernel}).at(0);
}

/// Submits `count` dispatches of one group, each of which waits for the one before, and waits.
double submission_seconds(const Device& device, size_t count) {
  const lang::Kernel kernel = new_kernel(device);
  const auto program = compile(device, kernel);
  const auto buffer = backend_of(device).allocate(kernel.threads * sizeof(uint32_t));
  const std::array buffers{buffer.get()};
  const std::vector<backend::Dispatch> dispatches(
      count, {.program = program.get(), .buffers = buffers, .barrier = true});
  const auto submit = [&] {
    backend_of(device).submit(dispatches);
    device.synchronize();
  };
  return benchmark(device, submit, short_load_seconds).seconds;
}

Measurement dispatch_latency(const Device& device) {
  return {submission_seconds(device, 1), "a kernel of one group is submitted and waited for"};
}

Measurement queued_dispatch_latency(const Device& device) {
  constexpr size_t count = 1000;
  return {submission_seconds(device, count) / count,
          weft::format("each of {} such kernels in one submission, with barriers", count)};
}

Measurement buffer_creation_latency(const Device& device) {
  constexpr size_t samples = 15;
  const uint64_t bytes = fitting_bytes(device, 16 * mebibyte) / 16;
  const auto bytes_held = [&device] {
    const MemoryUsage usage = device.memory();
    return usage.used + usage.pooled;
  };
  // The buffers are kept, so the pool runs out of this size.
  std::vector<std::shared_ptr<backend::Buffer>> buffers;
  std::vector<double> seconds;
  while (seconds.size() < samples) {
    const uint64_t before = bytes_held();
    auto& buffer = buffers.emplace_back();
    const double taken = seconds_of([&] { buffer = backend_of(device).allocate(bytes); });
    if (bytes_held() != before) seconds.push_back(taken);
  }
  return {median(seconds),
          weft::format("a new buffer of {}, not one from Weft's pool", format_bytes(bytes))};
}

Measurement pipeline_creation_latency(const Device& device) {
  std::vector<double> seconds(5);
  for (double& each : seconds) {
    const lang::Kernel kernel = new_kernel(device);
    std::shared_ptr<backend::Program> program;
    each = seconds_of([&] { program = compile(device, kernel); });
  }
  return {median(seconds), "a small kernel that no cache has seen, from Weft's IR to a pipeline"};
}

}  // namespace

DeviceBenchmark benchmark_device(const Device& device) {
  device.synchronize();
  DeviceBenchmark figures;
  // First, since a pool that is full of large buffers frees them as it grows.
  figures.buffer_creation_seconds = buffer_creation_latency(device);
  figures.pipeline_creation_seconds = pipeline_creation_latency(device);
  figures.copy_bytes_per_s = copy_rate(device);
  figures.texture_copy_bytes_per_s = texture_copy_rate(device);
  figures.upload_bytes_per_s = upload_rate(device);
  figures.download_bytes_per_s = download_rate(device);
  figures.f32_flops = matmul_rate(device, f32);
  figures.f16_flops = matmul_rate(device, f16);
  figures.dispatch_seconds = dispatch_latency(device);
  figures.queued_dispatch_seconds = queued_dispatch_latency(device);
  return figures;
}

}  // namespace weft
