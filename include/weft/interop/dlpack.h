#pragma once

// Sharing arrays with other libraries through DLPack. To look inside a tensor, include
// <dlpack/dlpack.h> as well.

#include <optional>

#include "weft/array.h"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace weft::dlpack {

/// A tensor in host memory with the values of `x`. Whoever takes it releases it.
///
/// On the cpu, `x` and the tensor share memory from then on, and operations on `x` run at once.
/// Other arrays never change: if another handle, a view or a pending result needs the same memory,
/// `x` first moves to memory of its own.
///
/// From another device, or if `copy` is true, the tensor is a copy; if `copy` is false, the former
/// raises `ValueError`. Only with `copy` false is a view shared where it lies although it is
/// reversed, or although others need its memory, which makes it read-only.
DLManagedTensorVersioned* to_tensor(Array& x, std::optional<bool> copy = {});
inline DLManagedTensorVersioned* to_tensor(Array&& x, std::optional<bool> copy = {}) {
  return to_tensor(x, copy);
}

/// The same for consumers from before DLPack 1.0. They cannot be told that memory is read-only, so
/// such memory needs a copy.
DLManagedTensor* to_legacy_tensor(Array& x, std::optional<bool> copy = {});
inline DLManagedTensor* to_legacy_tensor(Array&& x, std::optional<bool> copy = {}) {
  return to_legacy_tensor(x, copy);
}

/// An array on the cpu over the tensor's own memory, which must be host memory. Operations on it
/// run at once. Weft releases the tensor when it no longer needs it, also if this raises.
Array from_tensor(DLManagedTensorVersioned* tensor);
Array from_tensor(DLManagedTensor* tensor);

/// Calls the tensor's deleter.
void release(DLManagedTensorVersioned* tensor);
void release(DLManagedTensor* tensor);

/// `x`, or if its memory is shared, a copy that later writes to that memory do not reach.
Array unshared(const Array& x);

}  // namespace weft::dlpack
