#include "ops/interop.h"

#include <optional>

#include "core/format.h"
#include "core/rounding.h"
#include "kernels/pages.h"
#include "ops/picking.h"
#include "plan/engine.h"

namespace weft::ops {
namespace {

void check_range(std::string_view operation, const ForeignRange& range, const Array& array) {
  if (range.offset % buffer_alignment != 0) {
    fail<ValueError>(
        "{}: offset {} is not a multiple of {} bytes. Wrap from an earlier one, and slice the "
        "array.",
        operation, range.offset, buffer_alignment);
  }
  const uint64_t padded = round_up(array.nbytes(), buffer_alignment);
  if (range.offset > range.buffer_bytes || padded > range.buffer_bytes - range.offset) {
    fail<ValueError>(
        "{}: shape {} of {} takes {} bytes when padded to a multiple of {}, which do not fit at "
        "offset {} of a buffer of {}. Make the buffer larger.",
        operation, array.shape(), array.dtype(), padded, buffer_alignment, range.offset,
        range.buffer_bytes);
  }
}

void check_fits_one_buffer(std::string_view operation, const Array& array) {
  const uint64_t largest = kernels::page_bytes(backend_of(array.device()).capabilities());
  if (array.nbytes() > largest) {
    fail<ValueError>(
        "{}: the array takes {}, and a buffer of {} holds at most {}. Share it in pieces.",
        operation, format_bytes(array.nbytes()), array.device().id(), format_bytes(largest));
  }
}

/// Evaluates `array`. Nothing if its elements do not then lie in one run of one buffer.
std::optional<ExposedRange> find_in_place(const Array& array) {
  const std::optional<Whereabouts> place = locate(array);
  if (!place || !graph::is_dense(array.shape(), place->layout)) return std::nullopt;
  const uint64_t offset = static_cast<uint64_t>(place->layout.offset) * itemsize(array.dtype());
  return ExposedRange{place->buffer, offset, array.nbytes(), place->stored};
}

}  // namespace

backend::Device& backend_of(const Device& device) { return Internals::engine(device).device(); }

void fail_for_other_backend(std::string_view operation, std::string_view api,
                            const Device& device) {
  fail<DeviceError>("{}: {} is not a {} device. Open one, and move arrays there with to().",
                    operation, device.id(), api);
}

Array wrap_buffer(std::string_view operation, const Device& device, const ForeignRange& range,
                  const Shape& shape, DType dtype) {
  Array array = make_source(operation, graph::Constant{}, shape, dtype, device);
  check_range(operation, range, array);
  check_fits_one_buffer(operation, array);
  if (array.size() == 0) return array;
  array = over_buffer(operation, device, range.borrow(array.nbytes()), shape, dtype);
  Internals::node(array)->external = true;
  return array;
}

Array over_buffer(std::string_view operation, const Device& device,
                  std::shared_ptr<backend::Buffer> buffer, const Shape& shape, DType dtype) {
  Array array = make_source(operation, graph::Constant{}, shape, dtype, device);
  check_fits_one_buffer(operation, array);
  Internals::node(array)->primitive =
      graph::Data{std::make_shared<plan::Storage>(plan::Storage{.pages = {std::move(buffer)}})};
  return array;
}

std::optional<Whereabouts> locate(const Array& array) {
  const graph::NodePtr& node = Internals::node(array);
  // What evaluation leaves does not change while it is held.
  node->engine->evaluate({&node, 1});
  const auto* view = std::get_if<graph::View>(&node->primitive);
  const graph::NodePtr& stored = view != nullptr ? node->inputs[0] : node;
  const auto* data = std::get_if<graph::Data>(&stored->primitive);
  if (data == nullptr || data->storage->pages.size() > 1) return std::nullopt;

  for (const auto& fault : data->storage->faults) fault->raise_if_failed();
  return Whereabouts{stored, data->storage->pages[0],
                     view != nullptr ? view->layout : graph::dense_layout(node->shape)};
}

ExposedRange expose_buffer(std::string_view operation, const Array& array) {
  if (array.size() == 0) {
    fail<ValueError>("{}: an array of shape {} is empty, so it has no buffer. Check size() first.",
                     operation, array.shape());
  }
  check_fits_one_buffer(operation, array);
  if (auto range = find_in_place(array)) return *std::move(range);
  if (auto range = find_in_place(copied(operation, array))) return *std::move(range);
  fail<ValueError>("{}: the array lies in several buffers. Share it in pieces.", operation);
}

}  // namespace weft::ops
