#pragma once

// What sharing buffers with an application means for arrays, whatever the back end.

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "ops/internals.h"

namespace weft::ops {

/// What backend::Buffer promises of its start and its padding.
inline constexpr uint64_t buffer_alignment = 16;

backend::Device& backend_of(const Device& device);

/// Raises DeviceError, saying that `operation` needs a device of `api`.
[[noreturn]] void fail_for_other_backend(std::string_view operation, std::string_view api,
                                         const Device& device);

/// The part of an application's buffer that starts at `offset`.
struct ForeignRange {
  uint64_t buffer_bytes = 0;
  uint64_t offset = 0;
  /// Makes the back end's buffer for this many bytes of the range, once they are known to fit.
  std::function<std::shared_ptr<backend::Buffer>(uint64_t bytes)> borrow;
};

/// An array over external storage: only `copy_into` writes it, and operations on it are queued at
/// once. Raises ValueError unless the elements are aligned, padded and few enough for one buffer.
Array wrap_buffer(std::string_view operation, const Device& device, const ForeignRange& range,
                  const Shape& shape, DType dtype);

/// An array, not empty, whose row-major elements are `buffer`. The caller may mark it external.
Array over_buffer(std::string_view operation, const Device& device,
                  std::shared_ptr<backend::Buffer> buffer, const Shape& shape, DType dtype);

struct Whereabouts {
  graph::NodePtr stored;  ///< The array's own node, or the one that it is a view of.
  std::shared_ptr<backend::Buffer> buffer;
  graph::Layout layout;
};

/// Queues the work for `array`, and raises its faults. Nothing if it is empty, or if no one layout
/// of one buffer then holds it.
std::optional<Whereabouts> locate(const Array& array);

struct ExposedRange {
  std::shared_ptr<backend::Buffer> buffer;
  uint64_t offset = 0;  ///< Not 0 for a view, and then a multiple of the element's size only.
  uint64_t bytes = 0;
  /// While this lives, the planner neither frees the buffer nor updates it in place.
  std::shared_ptr<const void> owner;
};

/// Queues the work that leaves `array` in row-major order in one buffer, and raises its faults.
ExposedRange expose_buffer(std::string_view operation, const Array& array);

}  // namespace weft::ops
