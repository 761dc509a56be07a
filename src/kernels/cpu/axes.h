#pragma once

// Walking a job's domain: groups of axes that count as one, and the memory they pass over.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/rounding.h"
#include "kernels/job.h"

namespace weft::kernels::cpu {

/// A coordinate for each axis of the domain.
using Point = std::array<int64_t, Shape::capacity>;

inline int64_t element_at(int64_t offset, const Shape& strides, const Point& point) {
  for (size_t axis = 0; axis < strides.size(); ++axis) offset += point[axis] * strides[axis];
  return offset;
}

struct Range {
  int64_t first = 0;
  int64_t count = 0;

  int64_t end() const { return first + count; }
  /// Piece `number`, when this is cut into pieces of `size`.
  Range piece(int64_t number, int64_t size) const {
    return {first + number * size, std::min(size, count - number * size)};
  }
  template <class Body>
  void for_each_piece(int64_t size, const Body& body) const {
    for (int64_t at = first; at < end(); at += size) body(Range{at, std::min(size, end() - at)});
  }
};

/// Some axes of a domain, flattened into one. Those of size 1 are left out.
class Axes {
 public:
  Axes() = default;
  Axes(const Job& job, AxisSet set);
  /// `order` lists axes, the one that changes fastest last.
  Axes(const Job& job, const Shape& order);

  const Shape& order() const { return order_; }
  const Shape& sizes() const { return sizes_; }
  AxisSet set() const { return set_; }
  int64_t extent() const { return extent_; }
  Range all() const { return {0, extent_}; }

  /// How many positions pass before any of `axes` changes.
  int64_t steady_run(AxisSet axes) const;

  /// Moves `point` to flat position `number` of these axes.
  void place(int64_t number, Point& point) const;

 private:
  void add(int64_t axis, int64_t size);

  Shape order_;
  Shape sizes_;
  AxisSet set_ = 0;
  int64_t extent_ = 1;
};

/// The element numbers that an access visits, apart from its index, as `along` is walked.
class Walk {
 public:
  Walk(const Access& access, const Axes& along);

  /// The element at the start of the walk through `point`.
  int64_t origin(const Point& point) const { return element_at(offset_, other_strides_, point); }
  /// From one element of a run to the next.
  int64_t step() const { return strides_.back(); }
  int64_t run_length() const { return sizes_.back(); }
  bool is_one_run() const { return strides_.size() == 1; }

  /// Calls `body(element, lanes)` for each evenly spaced run in `range`, with its first element.
  template <class Body>
  void for_each_run(int64_t origin, Range range, const Body& body) const {
    if (is_one_run()) return body(origin + range.first * step(), Range{0, range.count});
    Point digits;
    int64_t element = origin + locate(range.first, digits);
    const size_t last = sizes_.size() - 1;
    for (int64_t done = 0; done < range.count;) {
      const int64_t count = std::min(sizes_[last] - digits[last], range.count - done);
      body(element, Range{done, count});
      done += count;
      element += next_run(digits);
    }
  }

 private:
  int64_t locate(int64_t number, Point& digits) const;
  /// Advances `digits` to the start of the next run, and gives the distance in elements.
  int64_t next_run(Point& digits) const;

  int64_t offset_ = 0;
  Shape other_strides_;
  Shape sizes_;
  Shape strides_;
};

/// Marks the terms that `roots` need. Reduce and dot terms are leaves here.
std::vector<bool> needed_terms(const Job& job, std::span<const int> roots);

/// Whether `roots` evaluate faster in strips along `candidate` than along `usual`.
bool walks_faster(const Job& job, std::span<const int> roots, const Axes& candidate,
                  const Axes& usual);

}  // namespace weft::kernels::cpu
