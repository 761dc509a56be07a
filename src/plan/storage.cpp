#include "plan/storage.h"

#include <algorithm>

#include "backend/loss.h"
#include "core/interrupt.h"
#include "kernels/pages.h"

namespace weft::plan {

Pages allocate_pages(backend::Device& device, uint64_t bytes) {
  const uint64_t page = kernels::page_bytes(device.capabilities());
  Pages pages(kernels::page_count(bytes, page));
  for (size_t i = 0; i < pages.size(); ++i)
    pages[i] = device.allocate(std::min(page, bytes - i * page));
  return pages;
}

void write_pages(backend::Device& device, const Pages& pages, uint64_t offset,
                 std::span<const std::byte> bytes) {
  const uint64_t page = kernels::page_bytes(device.capabilities());
  while (!bytes.empty()) {
    const auto count = static_cast<size_t>(std::min<uint64_t>(bytes.size(), page - offset % page));
    device.write(*pages[offset / page], offset % page, bytes.first(count));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

Download::Download(backend::Device& device, const Storage& storage, uint64_t offset, uint64_t bytes)
    : faults_(storage.faults) {
  const uint64_t page = kernels::page_bytes(device.capabilities());
  for (const uint64_t end = offset + bytes; offset < end;) {
    const uint64_t count = std::min(end - offset, page - offset % page);
    parts_.push_back(device.read(*storage.pages[offset / page], offset % page, count));
    offset += count;
  }
}

bool Download::ready() const { return parts_.empty() || parts_.back()->ready(); }

std::span<const std::byte> Download::wait() try {
  const Blocking blocking;
  for (const auto& fault : faults_) fault->raise_if_failed();
  if (parts_.size() == 1) return parts_[0]->wait();
  const std::scoped_lock lock(mutex_);
  if (!joined_.empty()) return joined_;
  size_t size = 0;
  for (const auto& part : parts_) size += part->wait().size();
  std::vector<std::byte> joined;
  joined.reserve(size);
  for (const auto& part : parts_) {
    const std::span<const std::byte> bytes = part->wait();
    joined.insert(joined.end(), bytes.begin(), bytes.end());
  }
  return joined_ = std::move(joined);
} catch (const std::bad_alloc&) {
  backend::fail_for_host_memory("reading an array");
}

}  // namespace weft::plan
