#include "backend/cpu/host_blocks.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "backend/cpu/thread_pool.h"
#include "core/os.h"
#include "core/rounding.h"

namespace weft::backend::cpu {
namespace {

constexpr std::align_val_t block_alignment{64};
// Kernels may load a whole vector at the last element.
constexpr uint64_t slack_bytes = 64;
// A huge page, and about what repays handing work to another thread.
constexpr uint64_t chunk_bytes = 2 << 20;

template <class Body>
void for_each_chunk(uint64_t bytes, const Body& body) {
  parallel_for(divide_up(bytes, chunk_bytes), [&](size_t chunk, size_t /*worker*/) {
    const uint64_t offset = chunk * chunk_bytes;
    body(offset, std::min(chunk_bytes, bytes - offset));
  });
}

class HostBlock final : public Block {
 public:
  /// Null if memory is short.
  static std::unique_ptr<Block> allocate(uint64_t bytes) {
    auto block = std::make_unique<HostBlock>(bytes);
    if (block->data_ == nullptr) return nullptr;
    if (bytes >= chunk_bytes) block->claim_pages();
    return block;
  }

  explicit HostBlock(uint64_t bytes)
      : Block(bytes),
        data_(static_cast<std::byte*>(
            ::operator new(bytes + slack_bytes, block_alignment, std::nothrow))) {}
  ~HostBlock() override { ::operator delete(data_, block_alignment); }

  std::byte* data() const { return data_; }

 private:
  /// The system promises more memory than it has, and counts a page only once it is touched. Doing
  /// so now lets the next request fail cleanly, instead of the process being killed later.
  void claim_pages() const {
    constexpr uint64_t smallest_page = 4096;
    os::prefer_huge_pages({data_, static_cast<size_t>(bytes())});
    for_each_chunk(bytes(), [&](uint64_t offset, uint64_t count) {
      for (uint64_t i = 0; i < count; i += smallest_page) data_[offset + i] = std::byte{0};
    });
  }

  std::byte* data_;
};

/// Asking the system takes far longer than a small allocation, so it is asked only now and then.
class HostAllocator {
 public:
  std::unique_ptr<Block> operator()(uint64_t bytes) {
    unchecked_bytes_ += bytes;
    if (unchecked_bytes_ >= check_interval) {
      if (bytes > available()) return nullptr;
      unchecked_bytes_ = 0;
    }
    return HostBlock::allocate(bytes);
  }

  static uint64_t available() {
    const uint64_t bytes = os::host_memory().available;
    return bytes - std::min(bytes, reserve);
  }

 private:
  static constexpr uint64_t check_interval = 16 << 20;
  // Covers what is handed out between two checks, and leaves the process room to report a failure.
  static constexpr uint64_t reserve = 4 * check_interval;
  uint64_t unchecked_bytes_ = 0;
};

}  // namespace

Pool::Source host_blocks() { return {HostAllocator(), HostAllocator::available}; }

std::byte* host_address(const Block& block) { return static_cast<const HostBlock&>(block).data(); }

void copy_bytes(std::byte* to, const std::byte* from, uint64_t bytes) {
  for_each_chunk(bytes, [&](uint64_t offset, uint64_t count) {
    std::memcpy(to + offset, from + offset, count);
  });
}

}  // namespace weft::backend::cpu
