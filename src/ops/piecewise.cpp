#include "ops/piecewise.h"

#include <algorithm>

#include "kernels/pages.h"
#include "ops/internals.h"
#include "plan/engine.h"

namespace weft::ops {

Array allocate(const Shape& shape, DType dtype, const Device& device) {
  Array array = make_source("load", graph::Constant{}, shape, dtype, device);
  if (array.size() == 0) return array;
  plan::Pages pages = plan::allocate_pages(Internals::engine(device).device(), array.nbytes());
  Internals::node(array)->primitive =
      graph::Data{std::make_shared<plan::Storage>(plan::Storage{std::move(pages)})};
  return array;
}

void write_piece(const Array& array, uint64_t offset, std::span<const std::byte> bytes) {
  const graph::Node& node = *Internals::node(array);
  backend::Device& device = node.engine->device();
  const uint64_t page = kernels::page_bytes(device.capabilities());
  while (!bytes.empty()) {
    const plan::Pages& pages = std::get<graph::Data>(node.primitive).storage->pages;
    const auto count = static_cast<size_t>(std::min<uint64_t>(bytes.size(), page - offset % page));
    device.write(*pages[offset / page], offset % page, bytes.first(count));
    bytes = bytes.subspan(count);
    offset += count;
  }
}

}  // namespace weft::ops
