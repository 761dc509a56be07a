#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "weft/device.h"

namespace weft::backend {

/// Memory that a back end got from its system. The destructor gives it back.
class Block {
 public:
  explicit Block(uint64_t bytes) : bytes_(bytes) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;
  uint64_t bytes() const { return bytes_; }

 private:
  uint64_t bytes_;
};

/// The least of `total`, `cap` and `WEFT_MEMORY_LIMIT`, if any is known. Throws ValueError if the
/// variable is malformed.
std::optional<uint64_t> memory_capacity(std::optional<uint64_t> total,
                                        std::optional<uint64_t> cap = {});

/// `bytes` rounded up to a multiple of 256, and by at most 1/32 beyond that.
uint64_t size_class(uint64_t bytes);
/// The largest size class that is at most `bytes`.
uint64_t size_class_below(uint64_t bytes);

/// Keeps released blocks for reuse. Thread-safe. What it holds, used and pooled together, stays
/// near the most that was ever in use at once, however the sizes change.
class Pool {
 public:
  /// Where blocks come from. These run under the pool's lock, as do the blocks' destructors.
  struct Source {
    /// A block of exactly this size, or null if memory is short.
    std::function<std::unique_ptr<Block>(uint64_t bytes)> allocate;
    /// Bytes that the system could still give. Left empty if it cannot say.
    std::function<uint64_t()> available;
  };

  /// Hands its block back to the pool, which must outlive it.
  struct Release {
    Pool* pool = nullptr;
    void operator()(Block* block) const { pool->release(std::unique_ptr<Block>(block)); }
  };
  using Lease = std::unique_ptr<Block, Release>;

  /// `owner` names the device in errors. The pool never holds more than `capacity` bytes.
  Pool(std::string owner, std::optional<uint64_t> capacity, Source source);

  /// A block of `size_class(bytes)`. Throws MemoryError.
  Lease acquire(uint64_t bytes);
  /// Gives every pooled block back to the system.
  void trim();
  MemoryUsage usage() const;

 private:
  struct Idle {
    std::unique_ptr<Block> block;
    uint64_t since = 0;
  };

  void release(std::unique_ptr<Block> block);
  std::unique_ptr<Block> reuse(uint64_t size);
  std::unique_ptr<Block> grow(uint64_t size);
  void evict_down_to(uint64_t pooled);
  /// Gives its size. There must be an idle block.
  uint64_t evict_oldest();
  std::optional<uint64_t> free_bytes() const;
  [[noreturn]] void fail_to_supply(uint64_t bytes) const;

  std::string owner_;
  std::optional<uint64_t> total_;
  uint64_t capacity_;
  Source source_;

  mutable std::mutex mutex_;
  std::unordered_map<uint64_t, std::deque<Idle>> idle_;  ///< By size, oldest first.
  /// How many blocks of each size the bound on idle memory has sent back to the system.
  std::unordered_map<uint64_t, uint64_t> turned_away_;
  /// The bytes of those that were asked for again. The bound grows by them, or each step of a
  /// training loop would allocate its activations anew.
  uint64_t recurring_ = 0;
  uint64_t acquisitions_ = 0;
  uint64_t releases_ = 0;
  uint64_t used_ = 0;
  uint64_t pooled_ = 0;
  uint64_t peak_ = 0;
  uint64_t peak_used_ = 0;
};

}  // namespace weft::backend
