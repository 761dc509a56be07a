#include "kernels/cpu/axes.h"

#include <cstdlib>
#include <utility>

namespace weft::kernels::cpu {
namespace {

/// Below this, starting a strip costs more than striding through memory does.
constexpr int64_t short_strip = 16;

/// Roughly the cycles that an element of a load takes, beyond those of a long dense run.
double element_cost(const Job& job, const Access& access, const Axes& along) {
  constexpr double run_start = 24;
  constexpr int64_t cache_line_elements = 16;
  const Walk walk(access, along);
  const int64_t step = std::abs(walk.step());
  const bool is_cut = !access.guards.empty() && !along.order().empty();
  const int64_t run = is_cut ? along.sizes().back() : walk.run_length();
  const bool gathers = access.index >= 0 && along.steady_run(job.terms[access.index].varies) == 1 &&
                       along.extent() > 1;
  const double gaps = step >= cache_line_elements ? 4 : (step > 1 ? 1 : 0);
  return std::max(gaps, gathers ? 3.0 : 0.0) +
         (walk.is_one_run() && !is_cut ? 0 : run_start / static_cast<double>(run));
}

double walking_cost(const Job& job, const std::vector<bool>& needed, const Axes& along) {
  double cost = 0;
  for (size_t number = 0; number < job.terms.size(); ++number) {
    const Term& term = job.terms[number];
    if (!needed[number] || term.kind != Term::Kind::load) continue;
    cost += element_cost(job, term.access, along) * static_cast<double>(extent(job, term.varies));
  }
  return cost;
}

}  // namespace

Axes::Axes(const Job& job, AxisSet set) {
  for (size_t axis = 0; axis < job.domain.size(); ++axis) {
    if (contains(set, axis)) add(static_cast<int64_t>(axis), job.domain[axis]);
  }
}

Axes::Axes(const Job& job, const Shape& order) {
  for (const int64_t axis : order) add(axis, job.domain[axis]);
}

void Axes::add(int64_t axis, int64_t size) {
  if (size == 1) return;
  order_.push_back(axis);
  sizes_.push_back(size);
  set_ |= AxisSet{1} << axis;
  extent_ *= size;
}

int64_t Axes::steady_run(AxisSet axes) const {
  int64_t run = 1;
  for (size_t i = 0; i < order_.size(); ++i) run = contains(axes, order_[i]) ? 1 : run * sizes_[i];
  return run;
}

void Axes::place(int64_t number, Point& point) const {
  if (order_.empty()) return;
  for (size_t i = order_.size() - 1; i > 0; --i) {
    point[order_[i]] = number % sizes_[i];
    number /= sizes_[i];
  }
  point[order_[0]] = number;
}

Walk::Walk(const Access& access, const Axes& along)
    : offset_(access.offset), other_strides_(access.strides) {
  for (size_t i = 0; i < along.order().size(); ++i) {
    const int64_t size = along.sizes()[i];
    const int64_t stride = std::exchange(other_strides_[along.order()[i]], 0);
    if (!strides_.empty() && strides_.back() == stride * size) {
      sizes_.back() *= size;
      strides_.back() = stride;
    } else {
      sizes_.push_back(size);
      strides_.push_back(stride);
    }
  }
  if (strides_.empty()) {
    sizes_.push_back(1);
    strides_.push_back(1);
  }
}

int64_t Walk::locate(int64_t number, Point& digits) const {
  int64_t element = 0;
  for (size_t i = sizes_.size(); i-- > 0;) {
    digits[i] = number % sizes_[i];
    number /= sizes_[i];
    element += digits[i] * strides_[i];
  }
  return element;
}

int64_t Walk::next_run(Point& digits) const {
  int64_t distance = 0;
  size_t i = sizes_.size() - 1;
  do {
    distance -= std::exchange(digits[i], 0) * strides_[i];
    --i;
  } while (i > 0 && digits[i] + 1 == sizes_[i]);
  ++digits[i];
  return distance + strides_[i];
}

std::vector<bool> needed_terms(const Job& job, std::span<const int> roots) {
  std::vector<bool> needed(job.terms.size());
  const auto need = [&](int term) {
    if (term >= 0) needed[term] = true;
  };
  for (const int root : roots) need(root);
  for (size_t number = job.terms.size(); number-- > 0;) {
    if (!needed[number]) continue;
    const Term& term = job.terms[number];
    if (term.kind == Term::Kind::load) need(term.access.index);
    if (term.kind == Term::Kind::apply) std::ranges::for_each(term.args, need);
  }
  return needed;
}

bool walks_faster(const Job& job, std::span<const int> roots, const Axes& candidate,
                  const Axes& usual) {
  if (std::min(candidate.extent(), usual.extent()) < short_strip) {
    return candidate.extent() > usual.extent();
  }
  const std::vector<bool> needed = needed_terms(job, roots);
  return walking_cost(job, needed, candidate) < walking_cost(job, needed, usual);
}

}  // namespace weft::kernels::cpu
