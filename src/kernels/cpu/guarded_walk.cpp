#include "kernels/cpu/guarded_walk.h"

namespace weft::kernels::cpu {
namespace {

/// The part of `lanes` in which `start + lane * step` is in [0, size).
Range clip(Range lanes, int64_t start, int64_t step, int64_t size) {
  if (step == 0) return {};
  if (step < 0) return clip(lanes, size - 1 - start, -step, size);
  const int64_t first = std::max(lanes.first, start >= 0 ? 0 : divide_up(-start, step));
  const int64_t end = std::min(lanes.end(), start >= size ? 0 : divide_up(size - start, step));
  return first < end ? Range{first, end - first} : Range{};
}

}  // namespace

GuardedWalk::GuardedWalk(const Job& job, const Access& access, const Axes& along)
    : along_(along), run_length_(along.order().empty() ? 1 : along.sizes().back()) {
  const auto add_track = [&](const Access& followed, int64_t bound) {
    Track& track = tracks_.emplace_back(Track{followed.offset, followed.strides, 0, bound});
    if (!along.order().empty()) std::swap(track.step, track.strides[along.order().back()]);
  };
  add_track(access, access.length);
  for (const Guard& guard : access.guards) add_track(job.terms[guard.position].access, guard.bound);
}

void GuardedWalk::start(int64_t number, Point& point, Values& values) const {
  along_.place(number, point);
  for (size_t i = 0; i < tracks_.size(); ++i) {
    values[i] = element_at(tracks_[i].offset, tracks_[i].strides, point);
  }
}

void GuardedWalk::advance(Point& point, Values& values) const {
  for (size_t level = along_.order().size() - 1; level-- > 0;) {
    const int64_t axis = along_.order()[level];
    const int64_t move = point[axis] + 1 == along_.sizes()[level] ? -point[axis] : 1;
    point[axis] += move;
    for (size_t i = 0; i < tracks_.size(); ++i) values[i] += move * tracks_[i].strides[axis];
    if (move == 1) return;
  }
}

Range GuardedWalk::passing(const Values& values, Range run) const {
  for (size_t i = 1; i < tracks_.size() && run.count > 0; ++i) {
    const Track& guard = tracks_[i];
    const auto holds = [&](int64_t lane) {
      const int64_t coordinate = values[i] + lane * guard.step;
      return coordinate >= 0 && coordinate < guard.bound;
    };
    if (holds(run.first) && holds(run.end() - 1)) continue;
    run = clip(run, values[i], guard.step, guard.bound);
  }
  return run;
}

}  // namespace weft::kernels::cpu
