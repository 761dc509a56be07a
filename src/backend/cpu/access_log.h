#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>

namespace weft::backend::cpu {

/// An atomic counts as a read: like one, it conflicts only with a plain write.
struct alignas(8) Access {
  static constexpr uint32_t nobody = 0;
  static constexpr uint32_t several = UINT32_MAX;

  uint32_t agent = nobody;  ///< A thread or a subgroup.
  uint32_t instruction : 31 = 0;
  uint32_t writes : 1 = 0;
};

/// Remembers who has touched each piece of a memory, to find races. Threads may share it.
class AccessLog {
 public:
  /// `piece_bytes` is the width of the narrowest access, a power of two.
  AccessLog(uint64_t bytes, uint32_t piece_bytes);

  /// Gives the earlier access that this one races with, if there is one.
  std::optional<Access> record(uint64_t offset, uint32_t bytes, Access access) {
    Access* const end = pieces_.get() + ((offset + bytes) >> piece_shift_);
    for (Access* piece = pieces_.get() + (offset >> piece_shift_); piece != end; ++piece) {
      const std::atomic_ref<Access> slot(*piece);
      Access earlier = slot.load(std::memory_order_relaxed);
      Access merged;
      do {
        const bool alone = earlier.agent == access.agent || earlier.agent == Access::nobody;
        if (!alone && (earlier.writes || access.writes)) return earlier;
        if (earlier.writes || earlier.agent == Access::several) break;
        merged = alone ? access : Access{Access::several, earlier.instruction};
      } while (!slot.compare_exchange_weak(earlier, merged, std::memory_order_relaxed));
    }
    return std::nullopt;
  }

  void clear();

 private:
  struct Free {
    void operator()(Access* pieces) const { std::free(pieces); }
  };

  int piece_shift_;
  size_t count_;
  std::unique_ptr<Access, Free> pieces_;
};

}  // namespace weft::backend::cpu
