#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/cpu/rows.h"

namespace weft::kernels::cpu {
namespace {

constexpr int64_t sort_work_per_element = 32;
/// Shorter rows do not repay a radix sort's counting.
constexpr size_t least_radix_length = 128;
/// Selecting beats sorting when no more than one element in this many is kept.
constexpr int64_t selection_ratio = 16;

/// No two entries of a row are equal, so any sort of them is stable.
struct Entry {
  uint64_t key;
  int32_t position;

  friend bool operator<(const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }
};

/// An unsigned number that orders as `value` does, with NaN last and the zeros equal.
template <class T>
uint64_t sort_key(T value) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  constexpr int top = 8 * sizeof(T) - 1;
  constexpr Bits sign = Bits{1} << top;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<Bits>(value + T{0});
    const Bits flipped = (Bits{0} - (bits >> top)) | sign;
    return std::isnan(value) ? ~Bits{0} : bits ^ flipped;
  } else {
    return static_cast<Bits>(value) ^ (std::is_signed_v<T> ? sign : 0);
  }
}

template <class T>
void make_keys(const void* lanes, int64_t count, uint64_t* keys) {
  for (int64_t i = 0; i < count; ++i) keys[i] = sort_key(static_cast<const T*>(lanes)[i]);
}

/// Sorts entries that are in the order of their positions, a byte of the key at a time.
std::span<Entry> radix_sort(std::span<Entry> entries, std::span<Entry> spare) {
  uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.key ^ entries.front().key;
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 255) == 0) continue;
    std::array<uint32_t, 256> next{};
    for (const Entry& entry : entries) ++next[entry.key >> shift & 255];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    for (const Entry& entry : entries) spare[next[entry.key >> shift & 255]++] = entry;
    std::swap(entries, spare);
  }
  return entries;
}

class Sort {
 public:
  explicit Sort(const Job& job)
      : rows_(job),
        output_(dense_output(job, i32)),
        make_keys_(
            with_lane_type(job.terms.front().dtype, []<class T>(T) { return &make_keys<T>; })),
        keep_(job.keep),
        flip_(job.descending ? ~uint64_t{0} : 0) {}

  void operator()(const Call& call) const {
    rows_.for_each(call, sort_work_per_element, [&](Frame& frame, int64_t row) {
      Scratch scratch;
      const bool selects = keep_ * selection_ratio <= rows_.length();
      write(frame, row, selects ? select(frame, row, scratch) : sort(frame, row, scratch));
    });
  }

 private:
  template <class Body>
  void for_each_entry(Frame& frame, int64_t row, const Body& body) const {
    rows_.read(frame, row, [&](const void* lanes, Range strip) {
      std::array<uint64_t, strip_length> keys;
      make_keys_(lanes, strip.count, keys.data());
      for (int64_t i = 0; i < strip.count; ++i) {
        body(Entry{keys[i] ^ flip_, static_cast<int32_t>(strip.first + i)});
      }
    });
  }

  const Entry* sort(Frame& frame, int64_t row, Scratch& scratch) const {
    const std::span entries(scratch.take<Entry>(rows_.length()), rows_.length());
    for_each_entry(frame, row, [&](const Entry& entry) { entries[entry.position] = entry; });
    if (entries.size() >= least_radix_length) {
      return radix_sort(entries, {scratch.take<Entry>(rows_.length()), entries.size()}).data();
    }
    std::sort(entries.data(), entries.data() + entries.size());
    return entries.data();
  }

  /// Collects candidates, and whenever there are too many keeps the best, which raises the bar.
  const Entry* select(Frame& frame, int64_t row, Scratch& scratch) const {
    const int64_t capacity = 2 * keep_ + 32;
    Entry* candidates = scratch.take<Entry>(capacity);
    int64_t count = 0;
    uint64_t bar = ~uint64_t{0};
    for_each_entry(frame, row, [&](const Entry& entry) {
      if (entry.key > bar) return;
      candidates[count++] = entry;
      if (count < capacity) return;
      std::nth_element(candidates, candidates + keep_, candidates + count);
      bar = candidates[keep_].key;
      count = keep_;
    });
    std::sort(candidates, candidates + count);
    return candidates;
  }

  void write(const Frame& frame, int64_t row, const Entry* sorted) const {
    Range{0, keep_}.for_each_piece(strip_length, [&](Range strip) {
      std::array<int32_t, strip_length> positions;
      for (int64_t i = 0; i < strip.count; ++i) positions[i] = sorted[strip.first + i].position;
      output_.store(frame, Point{}, {row * keep_ + strip.first, strip.count}, positions.data());
    });
  }

  Rows rows_;
  Accessor output_;
  void (*make_keys_)(const void* lanes, int64_t count, uint64_t* keys);
  int64_t keep_;
  uint64_t flip_;
};

}  // namespace

Kernel sort_kernel(const Job& job) { return Sort(job); }

}  // namespace weft::kernels::cpu
