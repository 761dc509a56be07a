#include "backend/cpu/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "backend/cpu/buffers.h"
#include "backend/cpu/host_blocks.h"
#include "backend/cpu/interpreter.h"
#include "backend/cpu/thread_pool.h"
#include "backend/pool.h"
#include "core/format.h"
#include "core/os.h"

namespace weft::backend::cpu {
namespace {

std::byte* address_of(Buffer& buffer, uint64_t offset, uint64_t bytes) {
  if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
    fail<ValueError>("cpu: {} bytes at offset {} do not fit a buffer of {}.", bytes, offset,
                     buffer.bytes());
  }
  return on_host(buffer).data() + offset;
}

/// Work runs in the call that submits it, so there is never anything to wait for.
class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceInfo info, Capabilities capabilities, bool checked,
            std::optional<uint64_t> memory_cap = {})
      : info_(std::move(info)),
        capabilities_(std::move(capabilities)),
        checked_(checked),
        pool_(std::make_shared<Pool>(info_.id, memory_capacity(info_.memory_bytes, memory_cap),
                                     host_blocks())) {}

  const DeviceInfo& info() const override { return info_; }
  const Capabilities& capabilities() const override { return capabilities_; }
  MemoryUsage memory() const override { return pool_->usage(); }

  std::shared_ptr<Buffer> allocate(uint64_t bytes) override {
    auto buffer = std::make_shared<PooledBuffer>(bytes, pool_);
    if (checked_) std::memset(buffer->data(), poison, buffer->padded().size());
    return buffer;
  }

  void write(Buffer& buffer, uint64_t offset, std::span<const std::byte> bytes) override {
    copy_bytes(address_of(buffer, offset, bytes.size()), bytes.data(), bytes.size());
  }

  std::shared_ptr<Readback> read(Buffer& buffer, uint64_t offset, uint64_t bytes) override {
    return std::make_shared<HostReadback>(address_of(buffer, offset, bytes), bytes, pool_);
  }

  std::vector<std::shared_ptr<Program>> compile(
      std::span<const lang::Kernel* const> kernels) override {
    std::vector<std::shared_ptr<Program>> programs(kernels.size());
    parallel_for(kernels.size(), [&](size_t i, size_t /*worker*/) {
      programs[i] =
          std::make_shared<InterpretedKernel>(*kernels[i], capabilities_.features, checked_);
    });
    return programs;
  }

  Ticket submit(std::span<const Dispatch> dispatches) override {
    for (const Dispatch& dispatch : dispatches) run(dispatch);
    return ++last_ticket_;
  }

  bool wait(Ticket /*ticket*/, std::chrono::nanoseconds /*timeout*/) override { return true; }
  void synchronize() override {}

  std::vector<double> submit_timed(std::span<const Dispatch> dispatches) override {
    using Clock = std::chrono::steady_clock;
    std::vector<double> seconds;
    for (const Dispatch& dispatch : dispatches) {
      const auto start = Clock::now();
      run(dispatch);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
    return seconds;
  }

 private:
  void run(const Dispatch& dispatch) const {
    const auto* host = dynamic_cast<const HostProgram*>(dispatch.program);
    StandIns stand_ins(pool_, host != nullptr);
    if (host != nullptr) {
      if (!capabilities_.host_kernels) fail<DeviceError>("{} runs no host programs.", info_.id);
      std::vector<std::byte*> addresses;
      addresses.reserve(dispatch.buffers.size());
      for (Buffer* buffer : dispatch.buffers) {
        addresses.push_back(stand_ins.for_buffer(*buffer).data());
      }
      host->function()(addresses, dispatch.params);
    } else {
      std::vector<std::span<std::byte>> buffers;
      buffers.reserve(dispatch.buffers.size());
      for (Buffer* buffer : dispatch.buffers) {
        buffers.push_back(stand_ins.for_buffer(*buffer).padded());
      }
      static_cast<const InterpretedKernel&>(*dispatch.program)
          .run(dispatch.groups, buffers, dispatch.params);
    }
    stand_ins.write_back_changes();
  }

  DeviceInfo info_;
  Capabilities capabilities_;
  bool checked_;
  std::shared_ptr<Pool> pool_;
  std::atomic<Ticket> last_ticket_ = 0;
};

/// What the interpreter of GPU kernels offers.
lang::Features own_features() {
  return {.max_threads = 1024,
          .max_shared_bytes = 65536,
          .max_groups = INT32_MAX,
          .max_buffers = 64,
          .subgroup_size = 32,
          .narrow_storage = true,
          .half_packing = true,
          .int64 = true,
          .float64 = true,
          .debugging = true};
}

DeviceInfo describe_with(const lang::Features& features, uint64_t max_buffer_bytes) {
  DeviceInfo info{.id = "cpu",
                  .name = os::processor_name(),
                  .kind = DeviceKind::cpu,
                  .driver = weft::format("Weft {}", WEFT_VERSION),
                  .memory_bytes = os::host_memory().total,
                  .backend = "cpu",
                  .api = std::string(simd_target_name()),
                  .compute_units = os::usable_cores(),
                  .features = {feature::int8, feature::timestamps, feature::unified_memory},
                  .limits = {{limit::max_buffer_size, max_buffer_bytes},
                             {limit::max_storage_buffer_binding_size, max_buffer_bytes},
                             {limit::max_storage_buffers_per_shader_stage, features.max_buffers},
                             {limit::max_compute_invocations_per_workgroup, features.max_threads},
                             {limit::max_compute_workgroup_size_x, features.max_threads},
                             {limit::max_compute_workgroup_storage_size, features.max_shared_bytes},
                             {limit::max_compute_workgroups_per_dimension, features.max_groups}}};
  if (features.int64) info.features.insert(feature::i64);
  if (features.float64) info.features.insert(feature::f64);
  return info;
}

}  // namespace

std::shared_ptr<Buffer> borrow(HostMemory memory, uint64_t bytes, int element_bytes,
                               std::shared_ptr<const void> owner) {
  return std::make_shared<BorrowedBuffer>(memory, bytes, element_bytes, std::move(owner));
}

std::optional<HostMemory> find_memory(const Buffer& buffer) {
  const auto* host = dynamic_cast<const HostBuffer*>(&buffer);
  return host != nullptr ? std::optional(host->memory()) : std::nullopt;
}

DeviceInfo describe() { return describe_with(own_features(), os::host_memory().total); }

std::shared_ptr<Device> open(const OpenOptions& options) {
  DeviceInfo info = describe();
  info.label = options.label;
  const Capabilities capabilities{.features = own_features(),
                                  .host_kernels = true,
                                  .max_buffer_bytes = os::host_memory().total,
                                  .compute_units = static_cast<uint32_t>(thread_count())};
  return std::make_shared<CpuDevice>(info, capabilities, false, options.memory_cap);
}

std::shared_ptr<Device> open_simulated_gpu(const lang::Features& features, uint32_t compute_units,
                                           uint64_t max_buffer_bytes) {
  const Capabilities capabilities{
      .features = features,
      .max_buffer_bytes = std::min<uint64_t>(os::host_memory().total, max_buffer_bytes),
      .compute_units = compute_units};
  DeviceInfo info = describe_with(features, capabilities.max_buffer_bytes);
  info.id = "simulated";
  info.name = "Simulated GPU";
  info.kind = DeviceKind::software_gpu;
  return std::make_shared<CpuDevice>(info, capabilities, true);
}

}  // namespace weft::backend::cpu
