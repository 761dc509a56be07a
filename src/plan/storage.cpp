#include "plan/storage.h"

#include <algorithm>
#include <cstring>

#include "backend/loss.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "kernels/fault_sites.h"
#include "kernels/pages.h"

namespace weft::plan {

void FaultRecord::receive() {
  std::memcpy(static_cast<void*>(&fault_), readback_->wait().data(), sizeof fault_);
  readback_.reset();
}

FaultRecord::State FaultRecord::state() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return State::unknown;
  try {
    if (readback_ && readback_->ready()) receive();
  } catch (const Error&) {
    return State::unknown;  // Whoever reads a result asks again, and hears of it.
  }
  if (readback_) return State::unknown;
  return fault_.kind == kernels::Fault::none ? State::clean : State::failed;
}

void FaultRecord::raise_if_failed() {
  const std::scoped_lock lock(mutex_);
  if (readback_) receive();
  if (fault_.kind == kernels::Fault::none) return;
  if (fault_.kind == kernels::Fault::custom) throw IndexError(kernels::describe_custom(fault_));
  if (fault_.kind == kernels::Fault::key_length) {
    fail<IndexError>(
        "scaled_dot_product_attention: key_length is {}, and there are {} keys. Pass a length from "
        "0 to that.",
        fault_.index, fault_.bound);
  }
  fail<IndexError>(
      "{}: index {} is out of range for an axis of size {}. Check the indices that this result was "
      "computed from.",
      fault_.kind == kernels::Fault::load ? "gather (take, embedding or dynamic_slice)"
                                          : "scatter (put, add_along_axis or update_slice)",
      fault_.index, fault_.bound);
}

Pages allocate_pages(backend::Device& device, uint64_t bytes) {
  const uint64_t page = kernels::page_bytes(device.capabilities());
  Pages pages(kernels::page_count(bytes, page));
  for (size_t i = 0; i < pages.size(); ++i)
    pages[i] = device.allocate(std::min(page, bytes - i * page));
  return pages;
}

void write_pages(backend::Device& device, const Pages& pages, std::span<const std::byte> bytes) {
  const uint64_t page = kernels::page_bytes(device.capabilities());
  for (const auto& buffer : pages) {
    const auto count = static_cast<size_t>(std::min<uint64_t>(page, bytes.size()));
    device.write(*buffer, 0, bytes.first(count));
    bytes = bytes.subspan(count);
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
