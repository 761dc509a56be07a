#pragma once

#include <map>
#include <vector>

#include "kernels/gpu/launcher.h"

namespace weft::kernels::gpu {

/// A run of `width` neighbours along `axis` of a job's domain, with the terms known there so far.
/// It starts at a multiple of `width`, and lies inside the domain. Copy it before using it in a
/// branch or a loop, so that it does not remember values of that block.
struct Point {
  std::array<Value, Shape::capacity> coordinates;
  int axis = 0;
  uint32_t width = 1;
  std::map<int, Values> known;

  /// Gives a term one value over the whole run.
  void set(int term, Value value) { known[term] = Values(width, value); }
};

/// Traces a job's loads, scalar operations and stores. These are the load and store functions that
/// each kernel takes, so whatever the planner fused runs inside it.
class Expression {
 public:
  /// The kernel is specialised on the sizes of the `fixed` axes; the others are parameters.
  Expression(const Job& job, Launcher& launcher, AxisSet fixed = 0)
      : job_(job), launcher_(launcher), fixed_(fixed) {}

  const Job& job() const { return job_; }
  Launcher& launcher() const { return launcher_; }

  Value size(int axis) const;
  Value extent(AxisSet axes) const;

  /// At the origin. A run lies along the last of `along`.
  Point point(AxisSet along = 0, uint32_t width = 1) const;
  /// Sets the coordinates along `axes` from a position in their row-major order.
  void place(Point& at, AxisSet axes, Value position) const;

  /// One value for each element of the run. Reduce and dot terms must be known already.
  Values evaluate(int term, Point& at) const;

  /// Runs all the job's stores.
  void store(Point at) const;
  void store(const Access& access, DType dtype, Point& at, const Values& values) const;

  void report(Fault::Kind kind, Value index, Value bound) const;

 private:
  struct Index {
    Value offset;
    Value valid;
  };

  Value stride(const Access& access, int axis) const;
  Value offset(int64_t elements) const;
  Value position(const Access& access, const Point& at) const;
  bool is_contiguous(const Access& access, DType dtype, const Point& at) const;
  std::vector<Index> checked_indices(const Access& access, Point& at, Fault::Kind kind,
                                     const Values& mask) const;
  Values load(const Term& term, Point& at) const;
  Values load_guarded(const Term& term, Point& at) const;
  Values apply(const Term& term, Point& at) const;
  void store_masked(const Access& access, DType dtype, Point& at, const Values& values,
                    const Values& mask) const;

  const Job& job_;
  Launcher& launcher_;
  AxisSet fixed_;
};

/// The inner axes after the first. A convolution or a pool has some, and their sizes are a
/// window's.
inline AxisSet window_axes(const Job& job) { return job.inner & (job.inner - 1); }
inline bool has_windows(const Job& job) { return window_axes(job) != 0; }

/// -1 for none.
int last_axis(AxisSet axes);
/// The widest run along the last of `axes`, up to `limit`, that divides it.
uint32_t run_width(const Job& job, AxisSet axes, uint32_t limit);
/// Elements in 16 bytes, the widest access.
uint32_t elements_per_access(DType dtype);
/// The longest run that pays for the `main_load` of `term`.
uint32_t widest_load(const Job& job, int term);
/// Whether the `main_load` of `term` walks memory more closely along the last of `axes` than along
/// the last of `others`.
bool is_closer_along(const Job& job, int term, AxisSet axes, AxisSet others);

}  // namespace weft::kernels::gpu
