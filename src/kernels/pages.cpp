#include "kernels/pages.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace weft::kernels {

uint64_t page_bytes(const backend::Capabilities& device) {
  const bool has_limit = !device.host_kernels && device.max_buffer_bytes > 0;
  return std::bit_floor(has_limit ? device.max_buffer_bytes : std::numeric_limits<uint64_t>::max());
}

std::map<int, PageRange> touched_pages(std::span<const Job> jobs, uint64_t page) {
  std::map<int, PageRange> pages;
  const auto touch = [&](const Access& access, const Shape& domain, DType dtype) {
    const auto [lowest, highest] = element_range(access, domain);
    const PageRange own{static_cast<uint32_t>(lowest * itemsize(dtype) / page),
                        static_cast<uint32_t>(highest * itemsize(dtype) / page)};
    PageRange& all = pages.try_emplace(access.buffer, own).first->second;
    all = {std::min(all.first, own.first), std::max(all.last, own.last)};
  };
  for (const Job& job : jobs) {
    if (job.fault_buffer >= 0) pages[job.fault_buffer] = {};
    for (const Term& term : job.terms) {
      if (term.kind == Term::Kind::load) touch(term.access, job.domain, term.dtype);
    }
    Shape stored = job.domain;
    if (job.kind == Job::Kind::sort) stored.back() = job.keep;
    for (const Store& store : job.stores) {
      touch(store.access, stored, job.kind == Job::Kind::sort ? i32 : job.terms[store.value].dtype);
    }
  }
  return pages;
}

size_t bindings_needed(std::span<const Job> jobs, uint64_t page) {
  size_t count = 0;
  for (const auto& [buffer, range] : touched_pages(jobs, page))
    count += range.last - range.first + 1;
  return count;
}

}  // namespace weft::kernels
