#include "plan/fault_record.h"

#include <cstring>
#include <functional>

#include "core/format.h"
#include "kernels/fault_sites.h"

namespace weft::plan {
namespace {

/// A read that is not started until somebody waits for it.
class PostponedRead final : public backend::Readback {
 public:
  using Start = std::function<std::shared_ptr<backend::Readback>()>;

  explicit PostponedRead(Start start) : start_(std::move(start)) {}

  bool ready() override { return false; }
  std::span<const std::byte> wait() override {
    if (!read_) read_ = start_();
    return read_->wait();
  }

 private:
  Start start_;
  std::shared_ptr<backend::Readback> read_;
};

}  // namespace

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

std::shared_ptr<FaultRecord> read_fault(backend::Device& device,
                                        const std::shared_ptr<backend::Buffer>& buffer,
                                        const std::shared_ptr<const void>& owner) {
  const auto start = [&device, owner, buffer] {
    return device.read(*buffer, 0, sizeof(kernels::Fault));
  };
  try {
    return std::make_shared<FaultRecord>(start());
  } catch (const Error&) {
    return std::make_shared<FaultRecord>(std::make_shared<PostponedRead>(start));
  }
}

std::shared_ptr<FaultRecord> record_of_lost_values() {
  const auto raise = []() -> std::shared_ptr<backend::Readback> {
    fail<DeviceError>(
        "eval: an earlier error interrupted an update in place, and the values that this result "
        "needs were lost. Make the updated array again.");
  };
  return std::make_shared<FaultRecord>(std::make_shared<PostponedRead>(raise));
}

}  // namespace weft::plan
