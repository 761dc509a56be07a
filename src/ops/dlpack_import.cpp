#include <cmath>

#include "backend/cpu/device.h"
#include "core/format.h"
#include "ops/dlpack_types.h"
#include "ops/interop.h"
#include "ops/nodes.h"
#include "ops/picking.h"
#include "weft/interop/dlpack.h"

namespace weft::dlpack {
namespace {

constexpr std::string_view import_name = "from_dlpack";

DType element_type(DLDataType type) {
  for (const auto& [dtype, code] : type_codes) {
    if (type.code == code && type.bits == 8 * itemsize(dtype) && type.lanes == 1) return dtype;
  }
  fail<TypeError>(
      "{}: Weft has no type of DLPack's code {}, {} bits and {} lanes. Convert to bool, uint8, "
      "int8, uint32, int32, int64, float16, bfloat16, float32 or float64.",
      import_name, type.code, type.bits, type.lanes);
}

void check_is_on_host(DLDevice device) {
  const DLDeviceType type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost) return;
  fail<DeviceError>("{}: the tensor is on a device of DLPack's type {}. Move it to the host.",
                    import_name, static_cast<int>(type));
}

Shape shape_of(const DLTensor& tensor) {
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr)) {
    fail<ValueError>("{}: the tensor has {} axes and no valid shape.", import_name, tensor.ndim);
  }
  return Shape(std::span<const int64_t>(tensor.shape, tensor.ndim));
}

/// The elements from a tensor's lowest address to its highest, and how it lies in them.
struct Extent {
  int64_t elements = 1;
  graph::Layout layout;
};

Extent measure(const Shape& shape, const int64_t* given_strides) {
  Extent extent{.layout = graph::dense_layout(shape)};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& stride = extent.layout.strides[axis];
    if (given_strides != nullptr && shape[axis] > 1) stride = given_strides[axis];
    // In floats, since a wrong stride may overflow.
    const double reach =
        std::abs(static_cast<double>(stride) * static_cast<double>(shape[axis] - 1));
    if (reach > static_cast<double>(graph::max_elements - extent.elements)) {
      fail<ValueError>("{}: a tensor of shape {} spans more than {} elements. Share it in pieces.",
                       import_name, shape, graph::max_elements);
    }
    extent.elements += static_cast<int64_t>(reach);
    if (stride < 0) extent.layout.offset += static_cast<int64_t>(reach);
  }
  return extent;
}

Array adopt(const DLTensor& tensor, bool read_only, std::shared_ptr<const void> owner) {
  check_is_on_host(tensor.device);
  const DType dtype = element_type(tensor.dtype);
  const Shape shape = shape_of(tensor);
  static const Device cpu = Device::open("cpu");
  // It checks the shape, and is the result if that is empty.
  Array blank = ops::view(import_name, ops::constant(import_name, 0, {}, dtype, cpu), shape,
                          {Shape::filled(shape.size(), 0)});
  if (blank.size() == 0) return blank;
  if (tensor.data == nullptr) fail<ValueError>("{}: shape {} has no data.", import_name, shape);

  const auto [elements, layout] = measure(shape, tensor.strides);
  const int size = itemsize(dtype);
  std::byte* lowest =
      static_cast<std::byte*>(tensor.data) + tensor.byte_offset - layout.offset * size;
  auto buffer = backend::cpu::borrow({lowest, read_only}, elements * size, size, std::move(owner));
  const Array memory = ops::over_buffer(import_name, cpu, std::move(buffer), {elements}, dtype);
  Internals::node(memory)->external = true;
  return ops::view(import_name, memory, shape, layout);
}

template <class Managed>
std::shared_ptr<const void> take_over(Managed* tensor) {
  if (tensor == nullptr) fail<ValueError>("{}: the tensor is null.", import_name);
  return std::shared_ptr<Managed>(tensor, [](Managed* done) { release(done); });
}

}  // namespace

Array from_tensor(DLManagedTensorVersioned* tensor) {
  std::shared_ptr<const void> owner = take_over(tensor);
  if (tensor->version.major != DLPACK_MAJOR_VERSION) {
    fail<ValueError>("{}: the tensor is of DLPack {}, and Weft reads version {}.", import_name,
                     tensor->version.major, DLPACK_MAJOR_VERSION);
  }
  const bool read_only = (tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  return adopt(tensor->dl_tensor, read_only, std::move(owner));
}

Array from_tensor(DLManagedTensor* tensor) {
  std::shared_ptr<const void> owner = take_over(tensor);
  return adopt(tensor->dl_tensor, false, std::move(owner));
}

void release(DLManagedTensorVersioned* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

void release(DLManagedTensor* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

Array unshared(const Array& x) { return ops::unshared("copy", x); }

}  // namespace weft::dlpack
