#pragma once

// The buffers that the CPU hands out, which are host memory.

#include <cstring>
#include <utility>

#include "backend/cpu/device.h"
#include "backend/cpu/host_blocks.h"
#include "backend/pool.h"
#include "core/rounding.h"

namespace weft::backend::cpu {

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

inline HostBuffer& on_host(Buffer& buffer) { return static_cast<HostBuffer&>(buffer); }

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

}  // namespace weft::backend::cpu
