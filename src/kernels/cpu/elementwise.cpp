#include <algorithm>
#include <cstdlib>

#include "kernels/cpu/evaluator.h"
#include "kernels/cpu/lanes.h"
#include "kernels/job_queries.h"

namespace weft::kernels::cpu {
namespace {

/// A run shorter than this costs more to start than to copy.
constexpr int64_t short_run = 8;
/// A transposed load reads one cache line for each lane, and the next rows need these lines again.
constexpr int64_t transposing_strip = 64;

/// The domain as rows, each cut into strips. Neighbouring rows are visited one after the other.
struct Traversal {
  Axes rows;
  Axes along;
  int64_t strip = strip_length;
};

/// The axes in the order that writes memory front to back, unless that makes the runs short.
Shape writing_order(const Job& job) {
  const Access& target = job.stores.front().access;
  const AxisSet indexed = indexed_axes(job, target);
  const auto distance = [&](int64_t axis) {
    return std::abs(target.strides[axis]) +
           (contains(indexed, axis) ? std::abs(target.index_stride) : 0);
  };
  Shape order = Axes(job, all_axes(job)).order();
  std::ranges::stable_sort(order, std::greater{}, distance);
  if (!order.empty() && job.domain[order.back()] < short_run) {
    int64_t* longest =
        std::ranges::max_element(order, {}, [&](int64_t axis) { return job.domain[axis]; });
    std::rotate(longest, longest + 1, order.end());
  }
  return order;
}

/// The place in `order` of an axis along which some load is dense, while it leaps along the last.
std::optional<size_t> transposed_axis(const Job& job, const Shape& order) {
  if (order.empty() || job.domain[order.back()] < transposing_strip) return std::nullopt;
  for (const Term& term : job.terms) {
    if (term.kind != Term::Kind::load) continue;
    if (std::abs(term.access.strides[order.back()]) < transposing_strip) continue;
    for (size_t i = 0; i < order.size(); ++i) {
      if (std::abs(term.access.strides[order[i]]) == 1) return i;
    }
  }
  return std::nullopt;
}

Traversal choose_traversal(const Job& job) {
  Shape order = writing_order(job);
  const std::optional<size_t> dense = transposed_axis(job, order);
  if (!dense) return {Axes(), Axes(job, order)};
  const Axes along(job, Shape{order.back()});
  order.pop_back();
  std::rotate(order.begin() + *dense, order.begin() + *dense + 1, order.end());
  return {Axes(job, order), along, transposing_strip};
}

class Elementwise {
 public:
  explicit Elementwise(const Job& job)
      : traversal_(choose_traversal(job)),
        writer_(job, traversal_.along),
        terms_(job.terms.size()),
        point_work_(point_work(job)) {}

  void operator()(const Call& call) const {
    const int64_t rows = traversal_.rows.extent();
    const int64_t strips = rows * divide_up(traversal_.along.extent(), traversal_.strip);
    share_out(strips, traversal_.strip * point_work_, [&](Range share) {
      Scratch scratch;
      Frame frame(call, terms_, scratch);
      Point point{};
      for (int64_t strip = share.first; strip < share.end(); ++strip) {
        traversal_.rows.place(strip % rows, point);
        writer_.run(frame, point, traversal_.along.all().piece(strip / rows, traversal_.strip));
      }
    });
  }

 private:
  Traversal traversal_;
  Writer writer_;
  size_t terms_;
  int64_t point_work_;
};

}  // namespace

Kernel elementwise_kernel(const Job& job) { return Elementwise(job); }

}  // namespace weft::kernels::cpu
