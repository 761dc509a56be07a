#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/array.h"

namespace weft::models {

struct Batch {
  std::vector<size_t> inputs;
  Array rows;  ///< One for each of those inputs.
};

/// Gives one batch after another, and then nothing.
using NextBatch = std::function<std::optional<Batch>()>;

/// One call's pass over its inputs: it gathers each batch's rows in the inputs' order. The host
/// prepares one batch while the device runs the one before.
class BatchRun {
 public:
  using OnProgress = std::function<bool(int64_t done, int64_t total)>;

  BatchRun(std::string_view operation, size_t inputs, int64_t row_size, int64_t batch_size,
           OnProgress on_progress);

  std::string_view operation() const { return operation_; }
  size_t batch_size() const { return batch_size_; }

  void draw_from(NextBatch batches) { next_batch_ = std::move(batches); }

  /// Queues the next batch and returns its read, or null after the last. It waits only for the read
  /// that the call before returned.
  const PendingRead* step();

  /// Reports the progress, and throws `Cancelled` if the caller asks for that.
  void report() const;

  /// Runs to the end, and gives (inputs, row size).
  std::vector<float> finish();

 private:
  struct Pending {
    std::vector<size_t> inputs;
    PendingRead rows;
  };

  void collect();

  std::string_view operation_;
  size_t total_;
  size_t row_size_;
  size_t batch_size_;
  OnProgress on_progress_;
  NextBatch next_batch_;
  size_t done_ = 0;
  std::optional<Pending> pending_;
  std::vector<float> values_;
};

}  // namespace weft::models
