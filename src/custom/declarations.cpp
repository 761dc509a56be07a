// The arrays that a kernel declares for itself.

#include "custom/code_tracer.h"

namespace weft::kernel {
namespace {

constexpr int64_t most_local_elements = 1024;

int64_t checked_elements(const Tracer& tracer, const Shape& shape) {
  double elements = 1;
  for (const int64_t size : shape) {
    if (size < 1) tracer.reject<ValueError>("an array of shape {}. Use sizes of 1 or more.", shape);
    elements *= static_cast<double>(size);
  }
  return static_cast<int64_t>(std::min(elements, 0x1p56));
}

}  // namespace

Buffer shared(DType dtype, const Shape& shape, Place at) {
  const Tracer::Call call(at);
  CodeTracer& tracer = CodeTracer::of(call, "shared memory");
  const int64_t elements = checked_elements(tracer, shape);
  int64_t bytes = elements * itemsize(dtype);
  for (const lang::Memory& earlier : tracer.kernel().memories) bytes += earlier.shared_bytes;
  if (const int64_t most = tracer.signature().features.max_shared_bytes; bytes > most) {
    tracer.reject(
        "this needs {} bytes of shared memory in all, and the device has {}. Use smaller arrays.",
        bytes, most);
  }
  Memory memory{weft::format("the shared array of line {}", Tracer::latest_place().line()),
                Memory::Kind::shared, dtype, shape};
  memory.span = lang::Span::shared(dtype, static_cast<uint32_t>(elements));
  tracer.kernel().memories.back().name = memory.name;
  tracer.kernel().memories.back().element_bytes = itemsize(dtype);
  return tracer.add(std::move(memory));
}

Buffer local(DType dtype, const Shape& shape, Place at) {
  const Tracer::Call tracer(at);
  const int64_t elements = checked_elements(*tracer, shape);
  if (elements > most_local_elements) {
    tracer->reject("a local array of shape {} has more than {} elements. Use a shared one.", shape,
                   most_local_elements);
  }
  Memory memory{weft::format("the local array of line {}", at.line()), Memory::Kind::local, dtype,
                shape};
  while (std::ssize(memory.elements) < elements) memory.elements.emplace_back(dtype, false);
  return tracer->add(std::move(memory));
}

}  // namespace weft::kernel
