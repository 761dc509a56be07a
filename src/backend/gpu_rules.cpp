#include "backend/gpu_rules.h"

#include <algorithm>
#include <random>

#include "core/format.h"

namespace weft::backend {
namespace {

/// Display drivers reset a GPU that spends two seconds on one submission. This is about half a
/// second of a weak one.
constexpr uint64_t submission_budget = 50'000'000'000;
/// A software driver has no watchdog, but what is submitted cannot be interrupted, and at that size
/// a full queue would take it many minutes.
constexpr uint64_t software_submission_budget = submission_budget / 500;
constexpr uint64_t max_dispatches_in_submission = 4096;

}  // namespace

std::string name_with_label(const DeviceInfo& info) {
  return info.label.empty() ? info.id : weft::format("{} ({})", info.id, info.label);
}

void check_buffer_size(const Device& device, uint64_t bytes) {
  const uint64_t largest = device.capabilities().max_buffer_bytes;
  if (bytes > largest) {
    fail<MemoryError>(
        "{} is out of memory: {} asked in one buffer, and its largest is {}. Try a smaller type, "
        "or the device cpu.",
        device.info().id, format_bytes(bytes), format_bytes(largest));
  }
}

void check_range(const Device& device, std::string_view verb, const Buffer& buffer, uint64_t offset,
                 uint64_t bytes) {
  if (offset > buffer.bytes() || bytes > buffer.bytes() - offset) {
    fail<ValueError>("{}: cannot {} {} bytes at offset {} of a buffer of {}.", device.info().id,
                     verb, bytes, offset, buffer.bytes());
  }
}

void check_dispatch(const Dispatch& dispatch, const Signature& signature, std::string_view device,
                    uint32_t max_groups) {
  if (dispatch.buffers.size() < signature.buffer_count ||
      dispatch.params.size() < signature.param_count) {
    fail<ValueError>("{} takes {} buffers and {} parameters, but was given {} and {}.",
                     signature.name, signature.buffer_count, signature.param_count,
                     dispatch.buffers.size(), dispatch.params.size());
  }
  if (const uint32_t groups = std::ranges::max(dispatch.groups); groups > max_groups) {
    fail<ValueError>("{}: {} groups on one axis, and {} runs at most {}. Use a second axis.",
                     signature.name, groups, device, max_groups);
  }
}

SubmissionBudget::SubmissionBudget(DeviceKind kind)
    : limit_(kind == DeviceKind::software_gpu ? software_submission_budget : submission_budget) {}

bool SubmissionBudget::spend(uint64_t cost) {
  spent_ += std::clamp(cost, limit_ / max_dispatches_in_submission, limit_);
  if (spent_ < limit_) return false;
  spent_ = 0;
  return true;
}

void fill_with_noise(std::span<uint32_t> texels) {
  std::ranges::generate(texels, std::mt19937(std::random_device()()));
}

}  // namespace weft::backend
