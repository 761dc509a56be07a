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

/// Starts the read of a run's Fault. The work is queued and may have updated data in place, so if
/// the read cannot start, that is tried again when somebody waits. `owner` keeps `device` alive.
std::shared_ptr<FaultRecord> read_fault(backend::Device& device,
                                        const std::shared_ptr<backend::Buffer>& buffer,
                                        const std::shared_ptr<const void>& owner);

/// A record that raises DeviceError, for values that an interrupted update has spoilt.
std::shared_ptr<FaultRecord> record_of_lost_values();

}  // namespace weft::plan
