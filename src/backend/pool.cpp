#include "backend/pool.h"

#include <algorithm>
#include <bit>
#include <cctype>
#include <limits>
#include <new>
#include <optional>
#include <string_view>

#include "core/format.h"
#include "core/os.h"
#include "core/parse.h"
#include "core/rounding.h"

namespace weft::backend {
namespace {

constexpr uint64_t mebibyte = uint64_t{1} << 20;
// Stands in for an unknown capacity: beyond any device, yet sums of sizes cannot overflow.
constexpr uint64_t unbounded = uint64_t{1} << 60;

uint64_t class_step(uint64_t bytes) { return std::max<uint64_t>(256, std::bit_floor(bytes) / 32); }

/// Idle memory is of no use to other programs, so there is a bound on it.
uint64_t most_pooled(uint64_t capacity) { return std::min(capacity / 4, 2048 * mebibyte); }

/// How far the pool may grow past its peak use before a new block displaces idle ones.
uint64_t slack(uint64_t peak_used) { return 32 * mebibyte + peak_used / 16; }

std::optional<uint64_t> parse_bytes(std::string_view text) {
  int shift = 0;
  const auto last = static_cast<char>(std::toupper(static_cast<unsigned char>(text.back())));
  if (const size_t unit = std::string_view("KMG").find(last); unit != std::string_view::npos) {
    shift = 10 * static_cast<int>(unit + 1);
    text.remove_suffix(1);
  }
  const auto count = parse_integer<uint64_t>(text);
  if (!count || *count > std::numeric_limits<uint64_t>::max() >> shift) return std::nullopt;
  return *count << shift;
}

std::optional<uint64_t> limit_from_environment() {
  const auto text = os::environment("WEFT_MEMORY_LIMIT");
  if (!text) return std::nullopt;
  const auto limit = parse_bytes(*text);
  if (!limit) {
    fail<ValueError>(
        "WEFT_MEMORY_LIMIT is '{}'. Give a whole number of bytes, or of K, M or G, such as 512M.",
        *text);
  }
  return limit;
}

}  // namespace

std::optional<uint64_t> memory_capacity(std::optional<uint64_t> total,
                                        std::optional<uint64_t> cap) {
  for (const std::optional<uint64_t>& bound : {cap, limit_from_environment()}) {
    if (bound && (!total || *bound < *total)) total = bound;
  }
  return total;
}

uint64_t size_class(uint64_t bytes) {
  const uint64_t step = class_step(bytes);
  return std::max(step, round_up(bytes, step));
}

uint64_t size_class_below(uint64_t bytes) { return bytes - bytes % class_step(bytes); }

Pool::Pool(std::string owner, std::optional<uint64_t> capacity, Source source)
    : owner_(std::move(owner)),
      total_(capacity),
      capacity_(std::min(capacity.value_or(unbounded), unbounded)),
      source_(std::move(source)) {}

Pool::Lease Pool::acquire(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Block> block;
  if (bytes <= capacity_) {
    const uint64_t size = size_class(bytes);
    block = reuse(size);
    if (!block) block = grow(size);
  }
  if (!block) fail_to_supply(bytes);
  ++acquisitions_;
  used_ += block->bytes();
  peak_used_ = std::max(peak_used_, used_);
  peak_ = std::max(peak_, used_ + pooled_);
  return {block.release(), Release{this}};
}

void Pool::trim() {
  const std::scoped_lock lock(mutex_);
  evict_down_to(0);
}

MemoryUsage Pool::usage() const {
  const std::scoped_lock lock(mutex_);
  return {.used = used_,
          .pooled = pooled_,
          .peak = peak_,
          .free = source_.available ? free_bytes() : std::nullopt,
          .total = total_,
          .allocations = acquisitions_,
          .frees = releases_};
}

void Pool::release(std::unique_ptr<Block> block) {
  const std::scoped_lock lock(mutex_);
  const uint64_t size = block->bytes();
  used_ -= size;
  ++releases_;
  const uint64_t bound = most_pooled(capacity_) + recurring_;
  try {
    if (size > bound) {
      block.reset();
      ++turned_away_[size];
      return;
    }
    while (pooled_ > bound - size) ++turned_away_[evict_oldest()];
    idle_[size].push_back({std::move(block), releases_});
    pooled_ += size;
  } catch (const std::bad_alloc&) {
    block.reset();  // Destructors call this, so it must not throw.
  }
}

std::unique_ptr<Block> Pool::reuse(uint64_t size) {
  const auto found = idle_.find(size);
  if (found == idle_.end() || found->second.empty()) return nullptr;
  auto block = std::move(found->second.back().block);
  found->second.pop_back();
  pooled_ -= size;
  return block;
}

std::unique_ptr<Block> Pool::grow(uint64_t size) {
  const uint64_t needed = used_ + size;
  if (needed > capacity_) return nullptr;
  if (const auto found = turned_away_.find(size); found != turned_away_.end()) {
    recurring_ = std::min(recurring_ + size, peak_used_);
    if (--found->second == 0) turned_away_.erase(found);
  }
  const uint64_t peak_used = std::max(peak_used_, needed);
  evict_down_to(std::min(capacity_, peak_used + slack(peak_used)) - needed);
  if (auto block = source_.allocate(size)) return block;
  evict_down_to(0);
  return source_.allocate(size);
}

void Pool::evict_down_to(uint64_t pooled) {
  while (pooled_ > pooled) evict_oldest();
}

uint64_t Pool::evict_oldest() {
  const auto age = [](const auto& entry) {
    return entry.second.empty() ? UINT64_MAX : entry.second.front().since;
  };
  auto& [size, blocks] = *std::ranges::min_element(idle_, {}, age);
  blocks.pop_front();
  pooled_ -= size;
  return size;
}

/// Only an upper bound, if the source cannot say what other programs have left.
std::optional<uint64_t> Pool::free_bytes() const {
  if (source_.available) return std::min(capacity_ - used_, source_.available() + pooled_);
  if (total_) return capacity_ - used_;
  return std::nullopt;
}

void Pool::fail_to_supply(uint64_t bytes) const {
  const std::optional<uint64_t> free = free_bytes();
  const std::string state =
      free && total_ ? weft::format("{}{} free of {}", source_.available ? "" : "at most ",
                                    format_bytes(*free), format_bytes(*total_))
                     : weft::format("{} in use", format_bytes(used_));
  fail<MemoryError>(
      "{} is out of memory: {} asked, {}. Try --dtype f16, a smaller model or another device.",
      owner_, format_bytes(bytes), state);
}

}  // namespace weft::backend
