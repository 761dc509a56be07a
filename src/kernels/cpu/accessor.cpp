#include "kernels/cpu/accessor.h"

#include <array>
#include <cstring>
#include <limits>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/simd.h"

namespace weft::kernels::cpu {
namespace {

/// The extra cache line keeps the strips of a frame out of each other's cache sets.
constexpr int64_t strip_room = strip_length * 8 + 64;

constexpr int64_t nowhere = std::numeric_limits<int64_t>::min();
/// A shorter run costs more to start than its elements do to look up.
constexpr int64_t least_indexed_run = 12;

using NarrowStrip = std::array<std::byte, strip_length * 2>;
using Positions = std::array<int32_t, strip_length>;

/// Calls `body` with the size of an element as a constant, which turns memcpy into a move.
template <class Body>
void with_itemsize(DType dtype, const Body& body) {
  switch (itemsize(dtype)) {
    case 1: return body(std::integral_constant<int64_t, 1>{});
    case 2: return body(std::integral_constant<int64_t, 2>{});
    case 4: return body(std::integral_constant<int64_t, 4>{});
    default: return body(std::integral_constant<int64_t, 8>{});
  }
}

void copy_run(DType dtype, const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
              int64_t count) {
  if (from_step == 1 && to_step == 1) {
    std::memmove(to, from, count * itemsize(dtype));
  } else if (from_step == 0 && to_step == 1) {
    strip_routines().fill(from, itemsize(dtype), count, to);
  } else {
    with_itemsize(dtype, [=](auto size) {
      for (int64_t i = 0; i < count; ++i) {
        std::memcpy(to + i * to_step * size, from + i * from_step * size, size);
      }
    });
  }
}

void gather(DType dtype, const std::byte* buffer, const Positions& positions, int64_t count,
            std::byte* out) {
  with_itemsize(dtype, [&](auto size) {
    for (int64_t i = 0; i < count; ++i) {
      if (positions[i] < 0) {
        std::memset(out + i * size, 0, size);
      } else {
        std::memcpy(out + i * size, buffer + positions[i] * size, size);
      }
    }
  });
}

void scatter(DType dtype, const std::byte* elements, const Positions& positions, int64_t count,
             std::byte* buffer) {
  with_itemsize(dtype, [&](auto size) {
    for (int64_t i = 0; i < count; ++i) {
      if (positions[i] >= 0) std::memcpy(buffer + positions[i] * size, elements + i * size, size);
    }
  });
}

/// Calls `body` with the lanes of an index, as a pointer of their type.
template <class Body>
auto with_indices(DType dtype, const void* lanes, const Body& body) {
  switch (lane_dtype(dtype)) {
    case i64: return body(static_cast<const int64_t*>(lanes));
    case u32: return body(static_cast<const uint32_t*>(lanes));
    default: return body(static_cast<const int32_t*>(lanes));
  }
}

int64_t prefetch_lead(const Access& access, const Axes& along, const Axes& sideways) {
  constexpr int64_t strips = 2;
  if (sideways.extent() > strips) return strips * access.strides[sideways.order().back()];
  return along.extent() > strips * strip_length ? strips * strip_length : 0;
}

}  // namespace

Frame::Frame(const Call& call, size_t terms, Scratch& scratch)
    : call_(&call),
      terms_(terms),
      strips_(scratch.take<const void*>(2 * static_cast<int64_t>(terms))),
      results_(scratch.take<void*>(static_cast<int64_t>(terms))),
      room_(scratch.take(static_cast<int64_t>(terms) * strip_room)) {
  std::fill_n(strips_, terms, nullptr);
}

Frame Frame::fork(Scratch& scratch) const {
  Frame copy(*call_, terms_, scratch);
  std::copy_n(strips_, terms_, copy.strips_);
  return copy;
}

void* Frame::claim(int term) {
  std::byte* room = room_ + term * strip_room;
  strips_[term] = room;
  return room;
}

Accessor::Accessor(const Job& job, const Access& access, DType dtype, const Axes& along,
                   const Axes& sideways)
    : access_(access),
      walk_(access, along),
      dtype_(dtype),
      lead_(prefetch_lead(access, along, sideways)),
      index_run_(along.extent()),
      fault_buffer_(job.fault_buffer) {
  if (!access.guards.empty()) guarded_.emplace(job, access, along);
  if (access.index < 0) return;
  index_dtype_ = job.terms[access.index].dtype;
  index_run_ = along.steady_run(job.terms[access.index].varies);
  resolves_lanes_ = index_run_ < std::min(least_indexed_run, along.extent());
}

inline int64_t Accessor::index_offset(const Frame& frame, int64_t given, Fault::Kind kind) const {
  const int64_t index = given < 0 && access_.index_wraps ? given + access_.index_bound : given;
  if (index >= 0 && index < access_.index_bound) return index * access_.index_stride;
  frame.call().report(fault_buffer_, {kind, static_cast<uint32_t>(access_.index_bound), given});
  return nowhere;
}

void Accessor::positions(const Point& point, Range range, int32_t* out) const {
  const auto count_up = strip_routines().count_up;
  walk_.for_each_run(walk_.origin(point), range, [&](int64_t element, Range lanes) {
    count_up(static_cast<int32_t>(element), static_cast<int32_t>(walk_.step()), lanes.count,
             out + lanes.first);
  });
}

void Accessor::resolve(const Frame& frame, const Point& point, Range range, const void* mask,
                       Fault::Kind kind, int32_t* out) const {
  positions(point, range, out);
  const auto is_active = [mask](int64_t lane) {
    return mask == nullptr || static_cast<const uint32_t*>(mask)[lane] != 0;
  };
  if (access_.index < 0) {
    for (int64_t lane = 0; lane < range.count; ++lane) out[lane] = is_active(lane) ? out[lane] : -1;
    return;
  }
  with_indices(index_dtype_, frame.strip(access_.index), [&](const auto* indices) {
    for (int64_t lane = 0; lane < range.count; ++lane) {
      const int64_t offset = is_active(lane) ? index_offset(frame, indices[lane], kind) : nowhere;
      out[lane] = offset == nowhere ? -1 : static_cast<int32_t>(out[lane] + offset);
    }
  });
}

template <class Body>
void Accessor::for_each_run(const Frame& frame, const Point& point, Range range, Fault::Kind kind,
                            const Body& body) const {
  if (guarded_) return guarded_->for_each_run(point, range, body);
  const int64_t origin = walk_.origin(point);
  if (access_.index < 0) return walk_.for_each_run(origin, range, body);
  for (int64_t done = 0; done < range.count;) {
    const int64_t first = range.first + done;
    const Range steady{first, std::min(index_run_ - first % index_run_, range.count - done)};
    const int64_t given =
        with_indices(index_dtype_, frame.strip(access_.index),
                     [&](const auto* indices) -> int64_t { return indices[done]; });
    if (const int64_t offset = index_offset(frame, given, kind); offset != nowhere) {
      walk_.for_each_run(origin + offset, steady, [&](int64_t element, Range lanes) {
        body(element, Range{done + lanes.first, lanes.count});
      });
    }
    done += steady.count;
  }
}

const void* Accessor::load_elements(const Frame& frame, const Point& point, Range range,
                                    void* room) const {
  const std::byte* buffer = frame.call().buffers[access_.buffer];
  auto* out = static_cast<std::byte*>(room);
  if (resolves_lanes_) {
    Positions elements;
    resolve(frame, point, range, nullptr, Fault::load, elements.data());
    gather(dtype_, buffer, elements, range.count, out);
    return room;
  }

  const int64_t size = itemsize(dtype_);
  const int64_t step = guarded_ ? guarded_->step() : walk_.step();
  const void* elements = room;
  int64_t filled = 0;
  const auto zero_up_to = [&](int64_t lane) {
    if (lane > filled) std::memset(out + filled * size, 0, (lane - filled) * size);
  };
  for_each_run(frame, point, range, Fault::load, [&](int64_t element, Range lanes) {
    zero_up_to(lanes.first);
    filled = lanes.end();
    if (lanes.count == range.count && step == 1) {
      elements = buffer + element * size;
      if (lead_ != 0) strip_routines().prefetch(elements, lead_ * size, range.count * size);
    } else {
      copy_run(dtype_, buffer + element * size, step, out + lanes.first * size, 1, lanes.count);
    }
  });
  zero_up_to(range.count);
  return elements;
}

const void* Accessor::load(const Frame& frame, const Point& point, Range range, void* room) const {
  if (itemsize(dtype_) >= 4) return load_elements(frame, point, range, room);
  alignas(8) NarrowStrip narrow;
  strip_routines().widen(dtype_, load_elements(frame, point, range, narrow.data()), range.count,
                         room);
  return room;
}

void Accessor::store(const Frame& frame, const Point& point, Range range, const void* lanes,
                     const void* mask) const {
  alignas(8) NarrowStrip narrow;
  const auto* elements = static_cast<const std::byte*>(lanes);
  const int64_t size = itemsize(dtype_);
  if (size < 4) {
    strip_routines().narrow(dtype_, lanes, range.count, narrow.data());
    elements = narrow.data();
  }

  std::byte* buffer = frame.call().buffers[access_.buffer];
  if (resolves_lanes_ || mask != nullptr) {
    Positions targets;
    resolve(frame, point, range, mask, Fault::store, targets.data());
    scatter(dtype_, elements, targets, range.count, buffer);
  } else {
    for_each_run(frame, point, range, Fault::store, [&](int64_t element, Range run) {
      copy_run(dtype_, elements + run.first * size, 1, buffer + element * size, walk_.step(),
               run.count);
    });
  }
}

void wrap_lanes(DType dtype, void* lanes, int64_t count) {
  if (dtype != u8 && dtype != i8) return;
  NarrowStrip narrow;
  strip_routines().narrow(dtype, lanes, count, narrow.data());
  strip_routines().widen(dtype, narrow.data(), count, lanes);
}

}  // namespace weft::kernels::cpu
