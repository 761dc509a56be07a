#include "ops/piecewise.h"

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
  if (bytes.empty()) return;
  const graph::Node& node = *Internals::node(array);
  const plan::Pages& pages = std::get<graph::Data>(node.primitive).storage->pages;
  plan::write_pages(node.engine->device(), pages, offset, bytes);
}

}  // namespace weft::ops
