#include "backend/cpu/device.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "backend/cpu/host_blocks.h"
#include "backend/cpu/interpreter.h"
#include "backend/cpu/thread_pool.h"
#include "backend/pool.h"
#include "core/format.h"
#include "core/os.h"
#include "core/rounding.h"

namespace weft::backend::cpu {
namespace {

class HostBuffer : public Buffer {
 public:
  using Buffer::Buffer;

  virtual HostMemory memory() const = 0;
  std::byte* data() const { return memory().data; }
  std::span<std::byte> padded() const {
    return {data(), static_cast<size_t>(round_up(bytes(), 16))};
  }
  /// Whether kernels can work on it where it lies. Host kernels touch nothing but the elements.
  virtual bool suits(bool /*host_kernel*/) const { return true; }
};

class PooledBuffer final : public HostBuffer {
 public:
  PooledBuffer(uint64_t bytes, std::shared_ptr<Pool> pool)
      : HostBuffer(bytes), pool_(std::move(pool)), block_(pool_->acquire(bytes)) {}

  HostMemory memory() const override { return {host_address(*block_)}; }

 private:
  std::shared_ptr<Pool> pool_;
  Pool::Lease block_;
};

class BorrowedBuffer final : public HostBuffer {
 public:
  BorrowedBuffer(HostMemory memory, uint64_t bytes, int element_bytes,
                 std::shared_ptr<const void> owner)
      : HostBuffer(bytes),
        memory_(memory),
        aligned_(reinterpret_cast<uintptr_t>(memory.data) % element_bytes == 0),
        owner_(std::move(owner)) {}

  HostMemory memory() const override { return memory_; }
  bool suits(bool host_kernel) const override { return host_kernel && aligned_; }

 private:
  HostMemory memory_;
  bool aligned_;
  std::shared_ptr<const void> owner_;
};

HostBuffer& on_host(Buffer& buffer) { return static_cast<HostBuffer&>(buffer); }

/// Aligned and padded copies, for one dispatch, of the buffers that do not suit its kernel.
class StandIns {
 public:
  StandIns(const std::shared_ptr<Pool>& pool, bool host_kernel)
      : pool_(pool), host_kernel_(host_kernel) {}

  const HostBuffer& for_buffer(Buffer& buffer) {
    const HostBuffer& original = on_host(buffer);
    if (original.suits(host_kernel_)) return original;
    auto stand_in = std::make_unique<PooledBuffer>(original.bytes(), pool_);
    copy_bytes(stand_in->data(), original.data(), original.bytes());
    if (!original.memory().read_only) writable_.emplace_back(&original, stand_in.get());
    return *copies_.emplace_back(std::move(stand_in));
  }

  /// Most kernels only read them, and then the application's memory must not be touched.
  void write_back_changes() const {
    for (const auto& [original, stand_in] : writable_) {
      if (std::memcmp(original->data(), stand_in->data(), original->bytes()) == 0) continue;
      copy_bytes(original->data(), stand_in->data(), original->bytes());
    }
  }

 private:
  const std::shared_ptr<Pool>& pool_;
  bool host_kernel_;
  std::vector<std::unique_ptr<PooledBuffer>> copies_;
  std::vector<std::pair<const HostBuffer*, const HostBuffer*>> writable_;
};

std::byte* address_of(Buffer& buffer, uint64_t offset, uint64_t bytes) {
  if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
    fail<ValueError>("cpu: {} bytes at offset {} do not fit a buffer of {}.", bytes, offset,
                     buffer.bytes());
  }
  return on_host(buffer).data() + offset;
}

/// A copy, because later work may overwrite the buffer before the reader looks.
class HostReadback final : public Readback {
 public:
  HostReadback(const std::byte* source, uint64_t bytes, std::shared_ptr<Pool> pool)
      : copy_(bytes, std::move(pool)) {
    copy_bytes(copy_.data(), source, bytes);
  }

  bool ready() override { return true; }
  std::span<const std::byte> wait() override {
    return {copy_.data(), static_cast<size_t>(copy_.bytes())};
  }

 private:
  PooledBuffer copy_;
};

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
