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

/// An array's memory: one buffer, unless it is larger than a page (see kernels/pages.h).
using Pages = std::vector<std::shared_ptr<backend::Buffer>>;

Pages allocate_pages(backend::Device& device, uint64_t bytes);
void write_pages(backend::Device& device, const Pages& pages, std::span<const std::byte> bytes);

/// The values of an evaluated node. For memory that the application shares, set Node::external.
struct Storage {
  Pages pages;
  FaultRecords faults;
};

/// A read of an array.
class Download {
 public:
  /// Of an empty array.
  Download() = default;
  /// Queues the copy.
  Download(backend::Device& device, const Storage& storage, uint64_t offset, uint64_t bytes);

  bool ready() const;
  std::span<const std::byte> wait();

 private:
  std::vector<std::shared_ptr<backend::Readback>> parts_;
  FaultRecords faults_;
  std::mutex mutex_;
  std::vector<std::byte> joined_;
};

}  // namespace weft::plan
