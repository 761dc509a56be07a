#pragma once

// An array that is larger than one buffer is kept in pages: buffers of one size, a power of two, so
// that no aligned access straddles two. A kernel binds the pages that its job touches.

#include <map>
#include <span>

#include "backend/backend.h"
#include "kernels/job.h"

namespace weft::kernels {

uint64_t page_bytes(const backend::Capabilities& device);

/// At least one.
inline uint32_t page_count(uint64_t bytes, uint64_t page) {
  return bytes <= page ? 1 : static_cast<uint32_t>((bytes - 1) / page + 1);
}

struct PageRange {
  uint32_t first = 0;
  uint32_t last = 0;
};

/// By buffer number, the fault record included.
std::map<int, PageRange> touched_pages(std::span<const Job> jobs, uint64_t page);
size_t bindings_needed(std::span<const Job> jobs, uint64_t page);

}  // namespace weft::kernels
