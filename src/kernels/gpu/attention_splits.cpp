#include "kernels/gpu/attention_splits.h"

#include <algorithm>

namespace weft::kernels::gpu {
namespace {

using namespace lang;

constexpr int64_t max_attention_splits = 64;
/// The second dispatch is all latency, so a thread asks for this many records at once.
constexpr uint32_t records_in_flight = 16;

}  // namespace

PartialRow merge_rows(const AttentionBlock& block, std::span<const PartialRow> parts) {
  const Value zero = constant(Type::f32, 0);
  PartialRow merged{parts[0].maximum, zero, Values(parts[0].sums.size(), zero)};
  for (const PartialRow& part : parts.subspan(1)) {
    merged.maximum = max(merged.maximum, part.maximum);
  }
  for (const PartialRow& part : parts) {
    const Value weight = block.weight(part.maximum, merged.maximum);
    merged.total = fma(part.total, weight, merged.total);
    for (size_t i = 0; i < part.sums.size(); ++i) {
      merged.sums[i] = fma(part.sums[i], weight, merged.sums[i]);
    }
  }
  return merged;
}

AttentionSplits::AttentionSplits(const AttentionProblem& problem, Launcher& launcher,
                                 int64_t wanted)
    : problem_(problem),
      launcher_(launcher),
      size_(problem.length(AttentionProblem::value_size)),
      count_(std::clamp<int64_t>(wanted, 1, max_attention_splits)) {
  if (count_ == 1) return;
  records_ = launcher.add_scratch(problem.heads() * problem.rows() * count_ * (size_ + 2) * 4);
}

void AttentionSplits::launch(std::string name, uint32_t threads, uint32_t rows, uint32_t bands,
                             const Body& body) const {
  const int64_t groups = problem_.groups(rows) * count_ * bands;
  launcher_.launch(std::move(name), threads, groups, [&](Value group) {
    const Value split = group / bands;
    body(AttentionBlock(problem_, launcher_, rows, split / count()), split % count(),
         group % bands);
  });
  if (count_ == 1) return;
  launcher_.launch("attention_combine", power_of_two_for(size_, launcher_.default_threads()),
                   problem_.groups(1), [&](Value group) { trace_combine(group); });
}

Value AttentionSplits::count() const {
  return count_ == 1 ? word_constant(1) : launcher_.shared_param(splits_param, count_);
}

Value AttentionSplits::record_start(const AttentionBlock& block, Value row, Value split) const {
  return (block.global_row(row) * count() + split) * (size_ + 2);
}

void AttentionSplits::store(const AttentionBlock& block, Value split, Value row, Value offset,
                            const PartialRow& part) const {
  if (count_ == 1) return block.store(row, offset, part.sums, part.total);
  when(block.has_row(row) & (offset < size_), [&] {
    const Span records = launcher_.buffer(records_, f32);
    const Value start = record_start(block, row, split);
    for (uint32_t i = 0; i < part.sums.size(); ++i) records.store(start + offset + i, part.sums[i]);
    when(offset == 0, [&] {
      records.store(start + size_, part.maximum);
      records.store(start + size_ + 1, part.total);
    });
  });
}

/// A group for each row, and a thread for each element of it.
void AttentionSplits::trace_combine(Value group) const {
  const AttentionBlock block(problem_, launcher_, 1, group);
  const Span records = launcher_.buffer(records_, f32);
  const Value row = word_constant(0);
  const uint32_t at_once = launcher_.unroll(records_in_flight);
  loop(local_index(), size_, group_threads(), [&](Value offset) {
    const Variable maximum(lowest_score());
    const Variable total(constant(Type::f32, 0));
    const Variable sum(constant(Type::f32, 0));
    loop(0, count(), at_once, [&](Value first) {
      std::vector<PartialRow> parts{{maximum.get(), total.get(), {sum.get()}}};
      for (uint32_t i = 0; i < at_once; ++i) {
        const Value start = record_start(block, row, min(first + i, count() - 1));
        const auto read = [&](Value at) {
          return select(first + i < count(), records.load(at), 0);
        };
        parts.push_back(
            {records.load(start + size_), read(start + size_ + 1), {read(start + offset)}});
      }
      const PartialRow merged = merge_rows(block, parts);
      maximum.set(merged.maximum);
      total.set(merged.total);
      sum.set(merged.sums[0]);
    });
    block.store(row, offset, {sum.get()}, total.get());
  });
}

}  // namespace weft::kernels::gpu
