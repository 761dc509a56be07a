#include <algorithm>

#include "kernels/gpu/expression.h"
#include "kernels/gpu/kernels.h"

namespace weft::kernels::gpu {
namespace {

/// Each element of a run repeats the code, so long expressions take shorter runs.
constexpr int max_unrolled_cost = 1024;

/// Work this small waits on one thread's code, not on memory, so more threads beat longer runs.
constexpr int64_t few_elements = 1024;
constexpr int max_cost_for_few = 32;

/// Smaller work is not worth the longer code of a tail or a transposition.
constexpr int64_t many_elements = 16384;

int total_cost(const Job& job) {
  int total = 1;
  for (const Term& term : job.terms) total += term.kind == Term::Kind::apply ? cost(term.op) : 0;
  return total;
}

/// Before the sizes are looked at.
uint32_t widest_run(const Job& job) {
  const auto is_narrow = [](const Term& term) {
    return itemsize(term.dtype) < 4 && term.kind != Term::Kind::scalar;
  };
  const int cost = total_cost(job);
  if (job.domain.elements() <= few_elements && cost > max_cost_for_few) return 1;
  uint32_t width = std::ranges::any_of(job.terms, is_narrow) ? 8 : 4;
  while (width > 1 && cost * static_cast<int>(width) > max_unrolled_cost) width /= 2;
  return width;
}

/// Where the GPU is full anyway, a thread takes its run from several rows, so that what is
/// broadcast down them is loaded and computed once.
uint32_t rows_per_thread(const Job& job, uint32_t width, const Launcher& launcher) {
  const auto is_shared = [](const Term& term) {
    return term.varies != 0 && !contains(term.varies, 0);
  };
  if (job.fault_buffer >= 0 || std::ranges::none_of(job.terms, is_shared)) return 1;
  const int64_t threads_in_flight = launcher.compute_units() * 2048;
  uint32_t rows = run_width(job, 1, launcher.unroll(2));
  while (rows > 1 && (job.domain.elements() < threads_in_flight * width * rows ||
                      total_cost(job) * static_cast<int>(width * rows) > max_unrolled_cost)) {
    rows /= 2;
  }
  return rows;
}

/// One long axis that the runs do not divide ends in single elements.
void launch_runs(const Job& job, Launcher& launcher) {
  const int64_t elements = job.domain.elements();
  const bool may_have_tail = job.domain.size() == 1 && elements >= many_elements;
  const uint32_t width =
      may_have_tail ? widest_run(job) : run_width(job, all_axes(job), widest_run(job));
  const uint32_t threads = launcher.default_threads();
  const uint32_t rows = rows_per_thread(job, width, launcher);
  const int64_t runs = elements / width / rows;
  launcher.launch("elementwise", threads, divide_up(runs, threads), [&](Value group) {
    const Expression expression(job, launcher);
    const auto store = [&](Value first, uint32_t count) {
      std::vector<Point> points(rows, expression.point(all_axes(job), count));
      for (uint32_t row = 0; row < rows; ++row) {
        Point& at = points[row];
        expression.place(at, all_axes(job), first);
        at.coordinates[0] = at.coordinates[0] * rows + row;
        for (const auto& known : points[0].known) {
          if (row > 0 && !contains(job.terms[known.first].varies, 0)) at.known.insert(known);
        }
        // Before any store, which the loads of a later row could not pass.
        if (rows > 1) expression.evaluate(job.stores[0].value, at);
      }
      for (const Point& at : points) expression.store(at);
    };
    const Value run = group * threads + lang::local_index();
    lang::when(run < word_param(runs), [&] { store(run * width, width); });
    if (elements % width == 0) return;
    lang::when(run < word_param(elements % width),
               [&] { store(word_param(runs * width) + run, 1); });
  });
}

/// Threads of a subgroup that lie side by side in a transposition's stores. The others lie side by
/// side in its loads.
constexpr uint32_t threads_along_stores = 4;
constexpr uint32_t threads_along_loads = 8;

bool is_transposed_load(const Job& job, const Term& term, size_t axis) {
  const Access& access = term.access;
  return term.kind == Term::Kind::load && access.index < 0 && access.guards.empty() &&
         access.strides[axis] == 1 && std::abs(access.strides.back()) > 1 &&
         job.domain[axis] >= threads_along_loads && job.domain.back() >= threads_along_stores;
}

/// The axis along which some load is dense, while it leaps along the stores' own; -1 for none.
int transposed_axis(const Job& job) {
  if (job.domain.elements() < many_elements || job.stores[0].access.strides.back() != 1) return -1;
  for (size_t axis = 0; axis + 1 < job.domain.size(); ++axis) {
    const auto is_one = [&](const Term& term) { return is_transposed_load(job, term, axis); };
    if (std::ranges::any_of(job.terms, is_one)) return static_cast<int>(axis);
  }
  return -1;
}

/// A thread loads a small rectangle in runs along `axis`, and stores it in runs along the last.
class Transposition {
 public:
  Transposition(const Job& job, Launcher& launcher, int axis)
      : job_(job),
        launcher_(launcher),
        axes_{axis, static_cast<int>(job.domain.size()) - 1},
        others_(all_axes(job) & ~(1U << axes_[0]) & ~(1U << axes_[1])) {
    const uint32_t width = widest_run(job);
    uint32_t height = launcher.unroll(width);
    while (height > 1 && total_cost(job) * static_cast<int>(width * height) > max_unrolled_cost)
      height /= 2;
    sizes_ = {run_width(job, 1U << axes_[0], height), run_width(job, 1U << axes_[1], width)};
    threads_ = {threads_along_loads,
                std::min(128U, launcher.default_threads()) / threads_along_loads};
  }

  void launch() const {
    const int64_t groups = extent(job_, others_) * tiles(0) * tiles(1);
    launcher_.launch("transpose", threads_[0] * threads_[1], groups, [&](Value group) {
      const Expression expression(job_, launcher_);
      const std::array lanes{lang::local_index() % threads_[0], lang::local_index() / threads_[0]};
      Point corner = expression.point();
      Value inside = lang::constant(Type::boolean, true);
      for (size_t side = 0; side < 2; ++side) {
        const Value count = word_param(tiles(side));
        const Value first = (group % count * threads_.at(side) + lanes.at(side)) * sizes_.at(side);
        corner.coordinates.at(axes_.at(side)) = first;
        inside = inside & (first < expression.size(axes_.at(side)));
        group = group / count;
      }
      expression.place(corner, others_, group);
      lang::when(inside, [&] { move_rectangle(expression, corner); });
    });
  }

 private:
  int64_t tiles(size_t side) const {
    return divide_up(job_.domain[axes_.at(side)], int64_t{sizes_.at(side)} * threads_.at(side));
  }

  /// The rectangle as runs along one of its sides.
  std::vector<Point> lines(const Expression& expression, const Point& corner, size_t side) const {
    std::vector<Point> points;
    for (uint32_t i = 0; i < sizes_.at(1 - side); ++i) {
      Point& at = points.emplace_back(expression.point(1U << axes_.at(side), sizes_.at(side)));
      at.coordinates = corner.coordinates;
      at.coordinates.at(axes_.at(1 - side)) = corner.coordinates.at(axes_.at(1 - side)) + i;
    }
    return points;
  }

  void move_rectangle(const Expression& expression, const Point& corner) const {
    std::vector<Point> rows = lines(expression, corner, 1);
    for (Point& column : lines(expression, corner, 0)) {
      for (int term = 0; term < std::ssize(job_.terms); ++term) {
        if (!is_transposed_load(job_, job_.terms[term], axes_[0])) continue;
        const Values values = expression.evaluate(term, column);
        for (size_t i = 0; i < rows.size(); ++i) rows[i].known[term].push_back(values[i]);
      }
    }
    for (const Point& row : rows) expression.store(row);
  }

  const Job& job_;
  Launcher& launcher_;
  std::array<int, 2> axes_;  ///< The loads' and the stores'.
  AxisSet others_;
  std::array<uint32_t, 2> sizes_{};
  std::array<uint32_t, 2> threads_{};
};

}  // namespace

void elementwise(const Job& job, Launcher& launcher) {
  if (const int axis = transposed_axis(job); axis >= 0)
    return Transposition(job, launcher, axis).launch();
  launch_runs(job, launcher);
}

}  // namespace weft::kernels::gpu
