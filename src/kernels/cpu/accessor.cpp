#include "kernels/cpu/accessor.h"

#include <array>
#include <cstring>

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/simd.h"

namespace weft::kernels::cpu {
namespace {

/// The extra cache line keeps the strips of a frame out of each other's cache sets.
constexpr int64_t strip_room = strip_length * 8 + 64;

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

int64_t integer_lane(DType dtype, const void* lanes, int64_t lane) {
  switch (lane_dtype(dtype)) {
    case i64: return static_cast<const int64_t*>(lanes)[lane];
    case u32: return static_cast<const uint32_t*>(lanes)[lane];
    default: return static_cast<const int32_t*>(lanes)[lane];
  }
}

int64_t element_at(const Access& access, const Point& point) {
  int64_t element = access.offset;
  for (size_t axis = 0; axis < access.strides.size(); ++axis) {
    element += point[axis] * access.strides[axis];
  }
  return element;
}

/// The part of `lanes` in which `start + lane * step` is in [0, size).
Range clip(Range lanes, int64_t start, int64_t step, int64_t size) {
  if (step == 0) return start >= 0 && start < size ? lanes : Range{};
  if (step < 0) return clip(lanes, size - 1 - start, -step, size);
  const int64_t first = std::max(lanes.first, start >= 0 ? 0 : divide_up(-start, step));
  const int64_t end = std::min(lanes.end(), start >= size ? 0 : divide_up(size - start, step));
  return first < end ? Range{first, end - first} : Range{};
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
      strips_(scratch.take<const void*>(static_cast<int64_t>(terms))),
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
      along_(along),
      walk_(access, along),
      dtype_(dtype),
      lead_(prefetch_lead(access, along, sideways)),
      fault_buffer_(job.fault_buffer) {
  for (const Guard& guard : access.guards) {
    guards_.push_back({job.terms[guard.position].access, guard.bound});
  }
  if (access.index < 0) return;
  index_dtype_ = job.terms[access.index].dtype;
  index_varies_ = (job.terms[access.index].varies & along.set()) != 0;
}

std::optional<int64_t> Accessor::index_offset(const Frame& frame, int64_t lane,
                                              Fault::Kind kind) const {
  if (access_.index < 0) return 0;
  const int64_t given = integer_lane(index_dtype_, frame.strip(access_.index), lane);
  const int64_t index = given < 0 && access_.index_wraps ? given + access_.index_bound : given;
  if (index >= 0 && index < access_.index_bound) return index * access_.index_stride;
  frame.call().report(fault_buffer_, {kind, static_cast<uint32_t>(access_.index_bound), given});
  return std::nullopt;
}

std::optional<int64_t> Accessor::origin(const Frame& frame, const Point& point,
                                        Fault::Kind kind) const {
  if (access_.index < 0) return walk_.origin(point);
  const std::optional<int64_t> offset = index_offset(frame, 0, kind);
  return offset ? std::optional(walk_.origin(point) + *offset) : std::nullopt;
}

void Accessor::positions(const Point& point, Range range, int32_t* out) const {
  const int64_t step = walk_.step();
  walk_.for_each_run(walk_.origin(point), range, [=](int64_t element, Range lanes) {
    for (int64_t i = 0; i < lanes.count; ++i) {
      out[lanes.first + i] = static_cast<int32_t>(element + i * step);
    }
  });
}

void Accessor::resolve(const Frame& frame, const Point& point, Range range, const void* mask,
                       Fault::Kind kind, int32_t* out) const {
  positions(point, range, out);
  for (int64_t lane = 0; lane < range.count; ++lane) {
    const bool active = mask == nullptr || static_cast<const uint32_t*>(mask)[lane] != 0;
    const std::optional<int64_t> offset = active ? index_offset(frame, lane, kind) : std::nullopt;
    out[lane] = offset ? static_cast<int32_t>(out[lane] + *offset) : -1;
  }
}

/// Along the last axis, the lanes that pass every guard are one stretch.
void Accessor::load_guarded(const std::byte* buffer, Point point, Range range,
                            std::byte* out) const {
  const int64_t size = itemsize(dtype_);
  const bool moves = !along_.order().empty();
  const auto step = [&](const Access& access) {
    return moves ? access.strides[along_.order().back()] : 0;
  };
  std::memset(out, 0, range.count * size);
  for (int64_t done = 0; done < range.count;) {
    along_.place(range.first + done, point);
    const int64_t rest = moves ? along_.sizes().back() - point[along_.order().back()] : 1;
    const int64_t count = std::min(rest, range.count - done);
    Range inside{0, count};
    for (const Bounds& guard : guards_) {
      inside =
          clip(inside, element_at(guard.coordinate, point), step(guard.coordinate), guard.size);
    }
    if (inside.count > 0) {
      const int64_t first = element_at(access_, point) + inside.first * step(access_);
      copy_run(dtype_, buffer + first * size, step(access_), out + (done + inside.first) * size, 1,
               inside.count);
    }
    done += count;
  }
}

const void* Accessor::load_elements(const Frame& frame, const Point& point, Range range,
                                    void* room) const {
  const std::byte* buffer = frame.call().buffers[access_.buffer];
  auto* out = static_cast<std::byte*>(room);
  const int64_t size = itemsize(dtype_);
  if (!guards_.empty()) {
    load_guarded(buffer, point, range, out);
    return room;
  }
  if (index_varies_) {
    Positions elements;
    resolve(frame, point, range, nullptr, Fault::load, elements.data());
    gather(dtype_, buffer, elements, range.count, out);
    return room;
  }
  const std::optional<int64_t> start = origin(frame, point, Fault::load);
  if (!start) return std::memset(room, 0, range.count * size);

  const void* elements = room;
  walk_.for_each_run(*start, range, [&](int64_t element, Range lanes) {
    if (lanes.count == range.count && walk_.step() == 1) {
      elements = buffer + element * size;
      if (lead_ != 0) strip_routines().prefetch(elements, lead_ * size, range.count * size);
    } else {
      copy_run(dtype_, buffer + element * size, walk_.step(), out + lanes.first * size, 1,
               lanes.count);
    }
  });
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
  if (index_varies_ || mask != nullptr) {
    Positions targets;
    resolve(frame, point, range, mask, Fault::store, targets.data());
    scatter(dtype_, elements, targets, range.count, buffer);
  } else if (const std::optional<int64_t> start = origin(frame, point, Fault::store)) {
    walk_.for_each_run(*start, range, [&](int64_t element, Range run) {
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
