#include "kernels/gpu/team.h"

#include <algorithm>

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr uint32_t scratch_words = TeamReducer::shared_bytes / 4;

/// Each thread reads this many states in a round through shared memory, at most.
constexpr uint32_t max_fan_in = 16;

}  // namespace

Value Team::lane() const { return local_index() / stride % size; }

Value Team::number() const {
  const Value high =
      size * stride == group_threads() ? word_constant(0) : local_index() / (size * stride);
  return high * stride + local_index() % stride;
}

/// One round through shared memory. The threads of a `done` team agree already, so one speaks for
/// each; `next` is the team of those that this round combines.
void TeamReducer::exchange(const Reduction& reduction, std::vector<Values>& states, Team done,
                           Team next) {
  if (!scratch_) scratch_ = Span::shared(u32, scratch_words);
  const uint32_t speakers = group_threads() / done.size;
  const uint32_t words = speakers * reduction.state_words();
  const Value slot = done.number();
  const Value first_slot = slot - next.lane() * done.stride;
  for (size_t begin = 0; begin < states.size();) {
    if (used_words_ + words > scratch_words) {
      barrier();
      used_words_ = 0;
    }
    const size_t end =
        std::min<size_t>(states.size(), begin + (scratch_words - used_words_) / words);
    const auto area = [&](size_t i) {
      return used_words_ + static_cast<uint32_t>(i - begin) * words;
    };
    when(done.lane() == 0, [&] {
      for (size_t i = begin; i < end; ++i) {
        reduction.save(*scratch_, slot + area(i), word_constant(speakers), states[i]);
      }
    });
    barrier();
    for (size_t i = begin; i < end; ++i) {
      for (uint32_t member = 0; member < next.size; ++member) {
        const Values other = reduction.restore(
            *scratch_, first_slot + (area(i) + member * done.stride), word_constant(speakers));
        states[i] = member == 0 ? other : reduction.combine(states[i], other);
      }
    }
    used_words_ = area(end);
    begin = end;
  }
}

std::vector<Values> TeamReducer::reduce(const Reduction& reduction, std::vector<Values> states,
                                        Team team) {
  const uint32_t subgroup = features().subgroup_size;
  Team done{1, team.stride};
  if (subgroup > team.stride && group_threads() % subgroup == 0) {
    done.size = std::min(team.size, subgroup / team.stride);
  }
  for (Values& state : states) {
    const bool is_word = state[0].type == Type::f32 || state[0].type == Type::i32;
    // NVIDIA's driver puts a branch around each subgroup sum, so several cannot overlap.
    if (done.size == subgroup && reduction.is_sum() && is_word && states.size() == 1) {
      state[0] = subgroup_add(state[0]);
      continue;
    }
    for (uint32_t distance = 1; distance < done.size; distance *= 2) {
      Values other;
      for (const Value part : state)
        other.push_back(subgroup_shuffle_xor(part, distance * team.stride));
      state = reduction.combine(state, other);
    }
  }
  while (done.size < team.size) {
    const Team next{std::min(max_fan_in, team.size / done.size), done.size * team.stride};
    exchange(reduction, states, done, next);
    done.size *= next.size;
  }
  return states;
}

Values TeamReducer::sum(const Values& values, DType dtype, Team team) {
  std::vector<Values> states;
  for (const Value value : values) states.push_back({value});
  Values totals;
  for (const Values& state : reduce({ReduceOp::sum, dtype}, states, team))
    totals.push_back(state[0]);
  return totals;
}

}  // namespace weft::kernels::gpu
