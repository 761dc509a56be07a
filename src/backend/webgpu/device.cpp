#include "backend/webgpu/device.h"

#include <algorithm>
#include <cstring>

#include "backend/exit.h"
#include "backend/webgpu/compiler.h"
#include "core/format.h"
#include "core/log.h"
#include "core/rounding.h"

namespace weft::backend::webgpu {
namespace {

/// Kernels with more buffers gain nothing, and Metal has 31 slots for all kinds together.
constexpr uint32_t max_buffers = 28;
/// A query set holds 4096 timestamps.
constexpr size_t max_timed_dispatches = 2048;

/// WGSL cannot ask for a size, so subgroups serve only where there is no choice.
uint32_t fixed_subgroup_size(const DeviceInfo& info) {
  const auto& sizes = info.subgroup_sizes;
  return info.has(feature::subgroups) && sizes && sizes->min == sizes->max ? sizes->min : 0;
}

Capabilities capabilities_of(const DeviceInfo& info) {
  const auto least = [&](std::initializer_list<const char*> names, uint32_t most = UINT32_MAX) {
    for (const char* name : names) {
      most = static_cast<uint32_t>(std::min<uint64_t>(most, info.limits.at(name)));
    }
    return most;
  };
  lang::Features features{
      .max_threads = least(
          {limit::max_compute_invocations_per_workgroup, limit::max_compute_workgroup_size_x}),
      .max_shared_bytes = least({limit::max_compute_workgroup_storage_size}),
      .max_groups = least({limit::max_compute_workgroups_per_dimension}),
      .max_buffers = least({limit::max_storage_buffers_per_shader_stage}, max_buffers),
      .subgroup_size = fixed_subgroup_size(info)};
  features = lang::wgsl::restrict_features(features);
  // wgpu refuses unpack2x16float on a lavapipe that lacks shader-f16, such as Mesa 22's on Arm.
  if (info.driver.starts_with("llvmpipe") && !info.has(feature::f16)) {
    features.half_unpacking = false;
  }
  // The pool rounds up to a size class, and the whole of that is bound.
  return {.features = features,
          .max_buffer_bytes = size_class_below(
              least({limit::max_buffer_size, limit::max_storage_buffer_binding_size})),
          .compute_units = info.compute_units.value_or(0)};
}

}  // namespace

std::shared_ptr<WebGpuDevice> WebGpuDevice::create(std::unique_ptr<Gpu> gpu, DeviceInfo info,
                                                   std::optional<uint64_t> memory_cap) {
  return {new WebGpuDevice(std::move(gpu), std::move(info), memory_cap),
          [](const WebGpuDevice* device) {
            if (process_is_exiting()) return abandon(device);
            delete device;
          }};
}

WebGpuDevice::WebGpuDevice(std::unique_ptr<Gpu> gpu, DeviceInfo info,
                           std::optional<uint64_t> memory_cap)
    : gpu_(std::move(gpu)),
      info_(std::move(info)),
      capabilities_(capabilities_of(info_)),
      buffers_(name_with_label(info_), memory_capacity(info_.memory_bytes, memory_cap),
               {.allocate = [this](uint64_t bytes) { return new_block(bytes); }}) {}

WebGpuDevice::~WebGpuDevice() {
  bind_groups_.clear();
  try {
    queue_.synchronize();
  } catch (const Error& error) {
    log(LogLevel::debug, error.what());
  }
}

std::unique_ptr<Block> WebGpuDevice::new_block(uint64_t bytes) {
  if (dropped_buffer_.exchange(false)) queue_.synchronize();
  GpuBuffer buffer = gpu_->create_buffer(bytes, Usage::storage);
  if (!buffer) return nullptr;
  return std::make_unique<Range>(std::move(buffer), bytes, [this](const Range& range) {
    bind_groups_.forget(&range);
    dropped_buffer_ = true;
  });
}

std::shared_ptr<Buffer> WebGpuDevice::allocate(uint64_t bytes) {
  check_buffer_size(*this, bytes);
  auto buffer = std::make_shared<WebGpuBuffer>(bytes, shared_from_this(), buffers_.acquire(bytes));
  gpu_->reuse(WebGpuBuffer::range_of(*buffer).buffer());
  return buffer;
}

std::shared_ptr<Buffer> WebGpuDevice::borrow(GpuBuffer buffer, uint64_t offset, uint64_t bytes) {
  return std::make_shared<WebGpuBuffer>(
      bytes, shared_from_this(),
      std::make_shared<Range>(std::move(buffer), offset, round_up(bytes, 16)));
}

void WebGpuDevice::write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) {
  check_range(*this, "write", buffer, offset, bytes.size());
  transfers_.write(buffer, offset, bytes);
}

std::shared_ptr<Readback> WebGpuDevice::read(Buffer& buffer, uint64_t offset, uint64_t bytes) {
  check_range(*this, "read", buffer, offset, bytes);
  const Range& range = WebGpuBuffer::range_of(buffer);
  if (range.is_borrowed()) gpu_->check_not_destroyed(range.buffer());
  return transfers_.read(range.buffer(), range.offset() + offset, bytes, shared_from_this());
}

std::vector<std::shared_ptr<Program>> WebGpuDevice::compile(
    std::span<const lang::Kernel* const> kernels) {
  std::vector<std::shared_ptr<Program>> programs;
  for (CompiledKernel& kernel : compile_kernels(*gpu_, info_, kernels)) {
    programs.push_back(
        std::make_shared<WebGpuProgram>(std::move(kernel), shared_from_this(), bind_groups_));
  }
  return programs;
}

Ticket WebGpuDevice::submit(std::span<const Dispatch> dispatches) {
  return dispatcher_.submit(dispatches);
}

bool WebGpuDevice::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
  return queue_.wait(ticket, timeout);
}

std::vector<double> WebGpuDevice::time_by_timestamps(std::span<const Dispatch> dispatches) {
  std::vector<uint64_t> ticks(2 * dispatches.size());
  const auto count = static_cast<uint32_t>(ticks.size());
  const uint64_t bytes = std::span(ticks).size_bytes();
  const QuerySet queries = gpu_->create_timestamps(count);
  const GpuBuffer resolved = gpu_->create_buffer(bytes, Usage::timestamps);
  if (!resolved) fail<MemoryError>("{} is out of memory for timestamps. Free some.", info_.id);

  // Some drivers resolve a timestamp that is still being written as zero.
  gpu_->wait(dispatcher_.submit(dispatches, queries.get()));
  queue_.submit(std::array<Command, 1>{ResolveTimestamps{queries.get(), count, resolved.get()}});
  const auto readback = transfers_.read(resolved.get(), 0, bytes, shared_from_this());
  std::memcpy(ticks.data(), readback->wait().data(), bytes);

  std::vector<double> seconds;
  for (size_t i = 0; i < ticks.size(); i += 2) {
    // WebGPU allows the counter to be reset in between.
    const uint64_t elapsed = std::max(ticks[i], ticks[i + 1]) - ticks[i];
    seconds.push_back(static_cast<double>(elapsed) * gpu_->seconds_per_timestamp());
  }
  return seconds;
}

std::vector<double> WebGpuDevice::submit_timed(std::span<const Dispatch> dispatches) {
  if (!info_.has(feature::timestamps)) return host_clock_.time_each(dispatches);
  std::vector<double> seconds;
  for (size_t done = 0; done < dispatches.size(); done = seconds.size()) {
    const std::vector<double> part = time_by_timestamps(
        dispatches.subspan(done, std::min(max_timed_dispatches, dispatches.size() - done)));
    seconds.insert(seconds.end(), part.begin(), part.end());
  }
  return seconds;
}

std::optional<double> WebGpuDevice::time_texture_copies(uint32_t side, uint32_t copies) {
  const Texture source = gpu_->create_texture(side);
  const Texture target = gpu_->create_texture(side);
  const Command copy = CopyTexture{source.get(), target.get(), side};
  // This also does the uploads, which should not be timed.
  queue_.submit({&copy, 1});
  return host_clock_.time([&] { queue_.submit(std::vector(copies, copy)); });
}

}  // namespace weft::backend::webgpu
