#include "plan/storage.h"

#include <cstring>

#include "core/format.h"

namespace weft::plan {

void FaultRecord::receive() {
  std::memcpy(static_cast<void*>(&fault_), readback_->wait().data(), sizeof fault_);
  readback_.reset();
}

FaultRecord::State FaultRecord::state() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || (readback_ && !readback_->ready())) return State::unknown;
  if (readback_) receive();
  return fault_.kind == kernels::Fault::none ? State::clean : State::failed;
}

void FaultRecord::raise_if_failed() {
  const std::scoped_lock lock(mutex_);
  if (readback_) receive();
  if (fault_.kind == kernels::Fault::none) return;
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

std::span<const std::byte> Download::wait() const {
  for (const auto& fault : faults_) fault->raise_if_failed();
  return readback_ ? readback_->wait() : std::span<const std::byte>();
}

}  // namespace weft::plan
