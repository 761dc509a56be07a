#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace weft::backend::cpu {

/// Two threads race when their uses together have all the bits of a write.
enum class Use : uint8_t { read = 1, atomic = 2, write = read | atomic };

/// Who touched memory, and how. It is a single word so that a log can be updated without a lock.
class Access {
 public:
  static constexpr uint32_t nobody = 0;
  static constexpr uint32_t several = UINT32_MAX;

  Access() = default;
  Access(uint32_t agent, uint32_t instruction, Use use)
      : bits_(agent | static_cast<uint64_t>(use) << 32 | uint64_t{instruction} << 34) {}

  /// A thread or a subgroup.
  uint32_t agent() const { return static_cast<uint32_t>(bits_); }
  uint32_t instruction() const { return static_cast<uint32_t>(bits_ >> 34); }

 private:
  friend class AccessLog;
  static constexpr uint64_t use_bits = static_cast<uint64_t>(Use::write) << 32;

  uint64_t bits_ = 0;
};

/// Remembers who has touched each piece of a memory, to find races. Threads may share it.
class AccessLog {
 public:
  /// `piece_bytes` is the width of the narrowest access, a power of two.
  AccessLog(uint64_t bytes, uint32_t piece_bytes);

  /// Gives the earlier access that this one races with; one by nobody if there is none.
  Access record(uint64_t offset, uint32_t bytes, Access access) {
    uint64_t* const end = pieces_.get() + ((offset + bytes) >> piece_shift_);
    for (uint64_t* piece = pieces_.get() + (offset >> piece_shift_); piece != end; ++piece) {
      const std::atomic_ref<uint64_t> slot(*piece);
      Access earlier;
      while (true) {
        earlier.bits_ = slot.load(std::memory_order_relaxed);
        const bool alone = earlier.agent() == access.agent() || earlier.agent() == Access::nobody;
        const uint64_t used = earlier.bits_ & Access::use_bits;
        if (!alone && (used | (access.bits_ & Access::use_bits)) == Access::use_bits)
          return earlier;
        if (used == Access::use_bits || earlier.agent() == Access::several) break;
        const uint64_t merged = alone ? access.bits_ | used : earlier.bits_ | Access::several;
        if (uint64_t expected = earlier.bits_;
            slot.compare_exchange_weak(expected, merged, std::memory_order_relaxed))
          break;
      }
    }
    return {};
  }

  void clear();

 private:
  struct Free {
    void operator()(uint64_t* pieces) const { std::free(pieces); }
  };

  int piece_shift_;
  size_t count_;
  std::unique_ptr<uint64_t, Free> pieces_;
};

}  // namespace weft::backend::cpu
