#include "models/encoders/batches.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/format.h"
#include "core/interrupt.h"

namespace weft::models {

BatchRun::BatchRun(std::string_view operation, size_t inputs, int64_t row_size, int64_t batch_size,
                   OnProgress on_progress)
    : operation_(operation),
      total_(inputs),
      row_size_(static_cast<size_t>(row_size)),
      batch_size_(static_cast<size_t>(batch_size)),
      on_progress_(std::move(on_progress)),
      values_(inputs * row_size_) {
  if (batch_size < 1) {
    fail<ValueError>("{}: the batch size is {}, but must be at least 1.", operation, batch_size);
  }
  report();
}

const PendingRead* BatchRun::step() {
  std::optional<Pending> next;
  if (auto batch = next_batch_())
    next = Pending{std::move(batch->inputs), batch->rows.read_async()};
  collect();
  pending_ = std::move(next);
  return pending_ ? &pending_->rows : nullptr;
}

void BatchRun::report() const {
  check_interrupt();
  if (on_progress_ && !on_progress_(static_cast<int64_t>(done_), static_cast<int64_t>(total_))) {
    fail<Cancelled>("{}: cancelled after {} of {} inputs.", operation_, done_, total_);
  }
}

std::vector<float> BatchRun::finish() {
  while (step() != nullptr) {
  }
  return std::move(values_);
}

void BatchRun::collect() {
  if (!pending_) return;
  const std::vector<float> rows = pending_->rows.to_vector<float>();
  std::span<const float> rest = rows;
  for (const size_t input : pending_->inputs) {
    const auto row = rest.first(row_size_);
    if (!std::ranges::all_of(row, [](float value) { return std::isfinite(value); })) {
      fail<ValueError>(
          "{}: the model gave NaN or infinity for input {} of {}. Its weights are damaged, or "
          "overflow in 16 bits: try f32.",
          operation_, input + 1, total_);
    }
    std::ranges::copy(row, &values_[input * row_size_]);
    rest = rest.subspan(row_size_);
  }
  done_ += pending_->inputs.size();
  pending_.reset();
  report();
}

}  // namespace weft::models
