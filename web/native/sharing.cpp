// The buffers behind arrays, for JavaScript to copy to and from on the GPU.

#include "backend/webgpu/device.h"
#include "native/browser_gpu.h"
#include "ops/interop.h"
#include "ops/picking.h"

namespace weft::web {
namespace {

using backend::webgpu::WebGpuBuffer;

const Value& js_buffer_of(const backend::Buffer& buffer) {
  return js_buffer(*WebGpuBuffer::range_of(buffer).buffer());
}

void require_webgpu(std::string_view operation, const Device& device) {
  if (device.info().backend != "webgpu") ops::fail_for_other_backend(operation, "WebGPU", device);
}

/// Takes the operation, a shape and a type. Gives an array for the caller to fill, and its buffer.
Value blank_array(Values& a) {
  const auto operation = a[0].as<std::string>();
  const Device device = Device::open("webgpu");
  const Array like =
      ops::make_source(operation, graph::Constant{}, a[1].as<Shape>(), a[2].as<DType>(), device);
  if (like.size() == 0) return Values{like, Value()};
  const auto buffer = ops::backend_of(device).allocate(like.nbytes());
  return Values{ops::over_buffer(operation, device, buffer, like.shape(), like.dtype()),
                js_buffer_of(*buffer)};
}

/// Gives the buffer that holds the array, and its offset there. Both hold while the array does.
Value expose_array(Values& a) {
  const Array array = a[0].array();
  require_webgpu("toGPUBuffer", array.device());
  const ops::ExposedRange range = ops::expose_buffer("toGPUBuffer", array);
  return Values{js_buffer_of(*range.buffer), Value(range.offset)};
}

/// The same values in row-major order, from a whole word on.
Value dense_array(Values& a) {
  const Array array = a[0].array();
  const bool may_be_a_view = std::holds_alternative<graph::View>(Internals::node(array)->primitive);
  return may_be_a_view ? ops::copied("toGPUBuffer", array) : array;
}

const Natives sharing_natives{
    {"sharing.blank", blank_array},
    {"sharing.dense", dense_array},
    {"sharing.expose", expose_array},
};

}  // namespace
}  // namespace weft::web
