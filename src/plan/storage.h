#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.h"
#include "kernels/job.h"

namespace weft::plan {

/// The Fault of one run, on its way to the host. The values that depend on that run's indices carry
/// it until it is known to be empty, and reading one of them raises if it is not.
class FaultRecord {
 public:
  explicit FaultRecord(std::shared_ptr<backend::Readback> readback)
      : readback_(std::move(readback)) {}

  enum class State : uint8_t { unknown, clean, failed };
  /// Does not wait.
  State state();
  /// Waits, and throws IndexError if the run met an index that was out of range.
  void raise_if_failed();

 private:
  void receive();

  std::mutex mutex_;
  std::shared_ptr<backend::Readback> readback_;
  kernels::Fault fault_;
};

using FaultRecords = std::vector<std::shared_ptr<FaultRecord>>;

/// The values of an evaluated node.
struct Storage {
  std::shared_ptr<backend::Buffer> buffer;
  FaultRecords faults;
};

/// A read of an array.
class Download {
 public:
  /// Of an empty array.
  Download() = default;
  Download(std::shared_ptr<backend::Readback> readback, FaultRecords faults)
      : readback_(std::move(readback)), faults_(std::move(faults)) {}

  bool ready() const { return !readback_ || readback_->ready(); }
  std::span<const std::byte> wait() const;

 private:
  std::shared_ptr<backend::Readback> readback_;
  FaultRecords faults_;
};

}  // namespace weft::plan
