#pragma once

// Moving strips of lanes to and from a job's buffers.

#include <cstdint>
#include <optional>

#include "kernels/cpu/axes.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/scratch.h"

namespace weft::kernels::cpu {

/// One thread's current strip of each term of a job. The kernel sets those of reduce and dot terms.
class Frame {
 public:
  Frame() = default;
  Frame(const Call& call, size_t terms, Scratch& scratch);
  /// A frame for another thread, which can read the strips that this one has now.
  Frame fork(Scratch& scratch) const;

  const Call& call() const { return *call_; }
  const void* strip(int term) const { return strips_[term]; }
  void set(int term, const void* lanes) { strips_[term] = lanes; }
  /// Sets the term's strip to memory of the frame's own, for the caller to fill.
  void* claim(int term);

 private:
  const Call* call_ = nullptr;
  size_t terms_ = 0;
  const void** strips_ = nullptr;
  std::byte* room_ = nullptr;
};

/// An access that is read or written in strips along some axes. `range` counts along those, and
/// is at most strip_length long; `point` gives the other coordinates.
class Accessor {
 public:
  /// `sideways` is a hint for prefetching: from one strip to the next, the caller steps along it.
  Accessor(const Job& job, const Access& access, DType dtype, const Axes& along,
           const Axes& sideways = {});

  /// Gives the lanes, which are in `room` unless the buffer holds them just so.
  const void* load(const Frame& frame, const Point& point, Range range, void* room) const;
  void store(const Frame& frame, const Point& point, Range range, const void* lanes,
             const void* mask = nullptr) const;
  /// The element numbers, without the index.
  void positions(const Point& point, Range range, int32_t* out) const;

 private:
  /// What lane `lane` of the index adds to an element number; nothing if it is out of range.
  std::optional<int64_t> index_offset(const Frame& frame, int64_t lane, Fault::Kind kind) const;
  /// The element number for each lane, or -1 where the mask or the index rules the lane out.
  void resolve(const Frame& frame, const Point& point, Range range, const void* mask,
               Fault::Kind kind, int32_t* out) const;
  /// Where the walk starts, for an index that is the same in all lanes.
  std::optional<int64_t> origin(const Frame& frame, const Point& point, Fault::Kind kind) const;
  const void* load_elements(const Frame& frame, const Point& point, Range range, void* room) const;
  void load_guarded(const std::byte* buffer, Point point, Range range, std::byte* out) const;

  struct Bounds {
    Access coordinate;
    int64_t size;
  };

  Access access_;
  Axes along_;
  std::vector<Bounds> guards_;
  Walk walk_;
  DType dtype_;
  int64_t lead_;  ///< The elements from a strip to the one that is prefetched; 0 for none.
  DType index_dtype_ = i32;
  bool index_varies_ = false;
  int fault_buffer_;
};

/// Wraps lanes that were summed as 32-bit integers, if `dtype` has 8 bits.
void wrap_lanes(DType dtype, void* lanes, int64_t count);

}  // namespace weft::kernels::cpu
