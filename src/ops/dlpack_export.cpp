#include <algorithm>

#include "backend/cpu/device.h"
#include "core/format.h"
#include "ops/dlpack_types.h"
#include "ops/gradient.h"
#include "ops/interop.h"
#include "ops/picking.h"
#include "plan/storage.h"
#include "weft/interop/dlpack.h"

namespace weft::dlpack {
namespace {

constexpr std::string_view export_name = "to_dlpack";

/// Host memory for a consumer.
struct Loan {
  Shape shape;
  graph::Layout layout;
  DType dtype;
  backend::cpu::HostMemory memory{};
  bool is_copy = false;
  /// Holding the node keeps the planner from updating its memory in place.
  graph::NodePtr owner{};
};

Loan describe(const Array& x, const ops::Whereabouts& place) {
  return {.shape = x.shape(),
          .layout = place.layout,
          .dtype = x.dtype(),
          .memory = backend::cpu::find_memory(*place.buffer).value_or(backend::cpu::HostMemory{}),
          .owner = place.stored};
}

ops::Whereabouts must_locate(const Array& x) {
  if (auto place = ops::locate(x)) return *std::move(place);
  fail<ValueError>("{}: an array of shape {} lies in several buffers. Share it in pieces.",
                   export_name, x.shape());
}

bool is_on_host(const Array& x) { return x.device().info().kind == DeviceKind::cpu; }

Loan lend_copy(const Array& x) {
  const Array copy = is_on_host(x) ? ops::copied(export_name, x) : x.to(Device::open("cpu"));
  Loan loan = describe(copy, must_locate(copy));
  loan.is_copy = true;
  return loan;
}

/// Whether nothing but `x`, and `place` itself, leads to the memory.
bool is_sole_owner(const Array& x, const ops::Whereabouts& place) {
  const graph::NodePtr& node = Internals::node(x);
  return place.stored.use_count() == 2 && place.buffer.use_count() == 2 &&
         (node == place.stored || node.use_count() == 1) &&
         std::get<graph::Data>(place.stored->primitive).storage.use_count() == 1;
}

Loan share(Array& x, bool may_copy) {
  const auto is_negative = [](int64_t stride) { return stride < 0; };
  std::optional<ops::Whereabouts> place = ops::locate(x);
  // PyTorch aborts on a negative stride.
  if (may_copy && place && std::ranges::any_of(place->layout.strides, is_negative)) place.reset();
  if (place && (place->stored->external || is_sole_owner(x, *place))) {
    place->stored->external = Internals::node(x)->external = true;
    return describe(x, *place);
  }
  if (!may_copy && !place) {
    fail<ValueError>("{}: no strides describe this view, so it needs a copy.", export_name);
  }
  if (!may_copy && place->stored != Internals::node(x)) {
    Loan loan = describe(x, *place);
    loan.memory.read_only = true;
    return loan;
  }
  // A view of shared memory must go on showing that memory.
  if (Internals::node(x)->external) return lend_copy(x);

  const Array moved = ops::copied(export_name, x);
  Loan loan = describe(moved, must_locate(moved));
  loan.owner->external = true;
  x = moved;
  return loan;
}

Loan lend(Array& x, std::optional<bool> copy) {
  ops::require_no_gradient(export_name, x);
  if (!is_on_host(x) && copy == false) {
    fail<ValueError>("{}: an array on {} is shared by a copy to the host, which was refused.",
                     export_name, x.device().id());
  }
  if (x.size() == 0) {
    return {.shape = x.shape(),
            .layout = graph::dense_layout(x.shape()),
            .dtype = x.dtype(),
            .is_copy = copy == true};
  }
  return !is_on_host(x) || copy == true ? lend_copy(x) : share(x, copy != false);
}

template <class Managed>
Managed* hand_over(Loan loan) {
  struct Context {
    Loan loan;
    Managed managed{};
  };
  auto* context = new Context{std::move(loan)};
  Loan& held = context->loan;
  const int size = itemsize(held.dtype);
  const auto code = std::ranges::find(type_codes, held.dtype, [](auto row) { return row.first; });
  // Some consumers ignore byte_offset, so the offset goes into the address.
  context->managed.dl_tensor = {
      .data = held.memory.data + held.layout.offset * size,
      .device = {kDLCPU, 0},
      .ndim = static_cast<int32_t>(held.shape.size()),
      .dtype = {static_cast<uint8_t>(code->second), static_cast<uint8_t>(8 * size), 1},
      .shape = held.shape.begin(),
      .strides = held.layout.strides.begin(),
      .byte_offset = 0};
  context->managed.manager_ctx = context;
  context->managed.deleter = [](Managed* self) { delete static_cast<Context*>(self->manager_ctx); };
  return &context->managed;
}

}  // namespace

DLManagedTensorVersioned* to_tensor(Array& x, std::optional<bool> copy) {
  Loan loan = lend(x, copy);
  const uint64_t flags = (loan.memory.read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0) |
                         (loan.is_copy ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
  auto* tensor = hand_over<DLManagedTensorVersioned>(std::move(loan));
  tensor->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
  tensor->flags = flags;
  return tensor;
}

DLManagedTensor* to_legacy_tensor(Array& x, std::optional<bool> copy) {
  Loan loan = lend(x, copy);
  if (loan.memory.read_only && copy == false) {
    fail<ValueError>("{}: the memory is read-only, which takes DLPack 1.0 or a copy.", export_name);
  }
  return hand_over<DLManagedTensor>(loan.memory.read_only ? lend_copy(x) : std::move(loan));
}

}  // namespace weft::dlpack
