#include "backend/cpu/device.h"
#include "core/format.h"
#include "ops/gradient.h"
#include "ops/interop.h"
#include "ops/nodes.h"
#include "ops/picking.h"
#include "ops/trace.h"

namespace weft {
namespace {

constexpr std::string_view copy_into_name = "copy_into";

ops::Whereabouts writable_place(const Array& destination) {
  const std::optional<ops::Whereabouts> place = ops::locate(destination);
  if (!place) {
    fail<ValueError>("{}: no strides describe the destination. Reshape the values instead.",
                     copy_into_name);
  }
  if (const auto host = backend::cpu::find_memory(*place->buffer); host && host->read_only) {
    fail<ValueError>("{}: the destination's memory is read-only.", copy_into_name);
  }
  for (size_t axis = 0; axis < destination.shape().size(); ++axis) {
    if (destination.shape()[axis] == 1 || place->layout.strides[axis] != 0) continue;
    fail<ValueError>("{}: the destination is broadcast along axis {}, so its elements overlap.",
                     copy_into_name, axis);
  }
  return *place;
}

/// A scatter into a second node over the buffer. Nothing else holds that node, so the planner
/// updates it in place, on the device.
Array scatter_into(const ops::Whereabouts& place, const Array& values) {
  const Device device = values.device();
  const Shape whole{place.stored->shape.elements()};
  const Array positions = ops::view(copy_into_name, ops::iota(copy_into_name, whole, device),
                                    values.shape(), place.layout);
  const Array target =
      ops::over_buffer(copy_into_name, device, place.buffer, whole, values.dtype());
  return ops::put_distinct(copy_into_name, target, positions,
                           ops::flattened(copy_into_name, values), 0);
}

}  // namespace

void copy_into(Array& destination, const Operand& values) {
  ops::check_same_device(copy_into_name, destination, values);
  const Array result =
      ops::unshared(copy_into_name, ops::conform(copy_into_name, values, destination.shape(),
                                                 destination.dtype(), destination.device()));
  const ops::Trace* trace = ops::Trace::current();
  if (trace != nullptr && trace->is_shared(Internals::node(destination))) {
    fail<ValueError>(
        "{}: a compiled or exported function cannot write shared memory. Return the values, and "
        "copy them outside it.",
        copy_into_name);
  }
  if (!Internals::node(destination)->external) {
    destination = result;
    return;
  }
  ops::require_no_gradient("copy_into shared memory", result);
  const ops::Whereabouts place = writable_place(destination);
  // Every read of the memory is queued, and every fault raised, before the first write.
  ops::locate(result);
  const Array scattered = scatter_into(place, result);
  const std::optional<ops::Whereabouts> written = ops::locate(scattered);
  if (!written || written->buffer != place.buffer) {
    fail<DeviceError>("{}: updates in place are turned off. Take `reuse` out of WEFT_DISABLE.",
                      copy_into_name);
  }
}

}  // namespace weft
