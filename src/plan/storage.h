#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.h"
#include "plan/fault_record.h"

namespace weft::plan {

/// An array's memory: one buffer, unless it is larger than a page (see kernels/pages.h).
using Pages = std::vector<std::shared_ptr<backend::Buffer>>;

Pages allocate_pages(backend::Device& device, uint64_t bytes);
void write_pages(backend::Device& device, const Pages& pages, uint64_t offset,
                 std::span<const std::byte> bytes);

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
