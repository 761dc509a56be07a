#pragma once

// What the GPU back ends check before they call a driver, and where they cut a long queue.

#include <cstdint>
#include <string>
#include <string_view>

#include "backend/backend.h"

namespace weft::backend {

/// What errors call a device: "webgpu:0", or "webgpu:0 (physics)".
std::string name_with_label(const DeviceInfo& info);

/// Throws MemoryError if no one buffer of `device` holds `bytes`.
void check_buffer_size(const Device& device, uint64_t bytes);

/// Throws ValueError, saying that it cannot `verb` them, unless the bytes lie within `buffer`.
void check_range(const Device& device, std::string_view verb, const Buffer& buffer, uint64_t offset,
                 uint64_t bytes);

/// What a compiled kernel takes.
struct Signature {
  std::string name;
  uint32_t buffer_count = 0;
  uint32_t param_count = 0;
};

/// Throws ValueError if `dispatch` has too few arguments, or more than `max_groups` on an axis.
void check_dispatch(const Dispatch& dispatch, const Signature& signature, std::string_view device,
                    uint32_t max_groups);

/// Counts the cost of a submission, so that it ends before a display driver's watchdog fires.
class SubmissionBudget {
 public:
  explicit SubmissionBudget(DeviceKind kind);

  /// True if the submission should end after this dispatch. The count then starts again.
  bool spend(uint64_t cost);

 private:
  uint64_t limit_;
  uint64_t spent_ = 0;
};

/// For textures whose copies are timed: GPUs compress a pattern, and would copy fewer bytes.
void fill_with_noise(std::span<uint32_t> texels);

}  // namespace weft::backend
