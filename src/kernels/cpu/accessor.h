#pragma once

// Moving strips of lanes to and from a job's buffers.

#include <cstdint>
#include <optional>

#include "kernels/cpu/axes.h"
#include "kernels/cpu/call.h"
#include "kernels/cpu/guarded_walk.h"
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

  /// Room for a pointer to each term, in which to pass strips to a function.
  const void** argument_table() const { return strips_ + terms_; }
  void** result_table() const { return results_; }

 private:
  const Call* call_ = nullptr;
  size_t terms_ = 0;
  const void** strips_ = nullptr;
  void** results_ = nullptr;
  std::byte* room_ = nullptr;
};

/// An access that is read or written in strips along some axes. `range` counts along those, and
/// is at most strip_length long; `point` gives the other coordinates.
class Accessor {
 public:
  /// `sideways` is a hint for prefetching: from one strip to the next, the caller steps along it.
  Accessor(const Job& job, const Access& access, DType dtype, const Axes& along,
           const Axes& sideways = {});

  /// Gives the lanes, which are in `room` unless the buffer holds them just so. Without an index,
  /// elements of 4 or 8 bytes may be loaded in ranges of any length.
  const void* load(const Frame& frame, const Point& point, Range range, void* room) const;
  void store(const Frame& frame, const Point& point, Range range, const void* lanes,
             const void* mask = nullptr) const;
  /// The element numbers, without the index.
  void positions(const Point& point, Range range, int32_t* out) const;

 private:
  /// What `given`, a value of the index, adds to an element number; `nowhere` if it is out of
  /// range.
  int64_t index_offset(const Frame& frame, int64_t given, Fault::Kind kind) const;
  /// The element number for each lane, or -1 where the mask or the index rules the lane out.
  void resolve(const Frame& frame, const Point& point, Range range, const void* mask,
               Fault::Kind kind, int32_t* out) const;
  /// Calls `body(element, lanes)` for the runs of `range` whose index is in range, in order.
  template <class Body>
  void for_each_run(const Frame& frame, const Point& point, Range range, Fault::Kind kind,
                    const Body& body) const;
  const void* load_elements(const Frame& frame, const Point& point, Range range, void* room) const;

  Access access_;
  std::optional<GuardedWalk> guarded_;
  Walk walk_;
  DType dtype_;
  int64_t lead_;  ///< The elements from a strip to the one that is prefetched; 0 for none.
  DType index_dtype_ = i32;
  int64_t index_run_;            ///< The lanes in a row that have one index.
  bool resolves_lanes_ = false;  ///< Whether those are too few to copy as runs.
  int fault_buffer_;
};

/// Wraps lanes that were summed as 32-bit integers, if `dtype` has 8 bits.
void wrap_lanes(DType dtype, void* lanes, int64_t count);

}  // namespace weft::kernels::cpu
