#include "weft/array.h"

#include <algorithm>

#include "core/convert.h"
#include "core/format.h"
#include "ops/arguments.h"
#include "ops/gradient.h"
#include "ops/internals.h"
#include "ops/replay.h"
#include "plan/engine.h"

namespace weft {
namespace {

/// The nodes of `arrays`, one list for each device.
std::vector<std::vector<graph::NodePtr>> by_device(std::span<const Array> arrays) {
  std::vector<std::vector<graph::NodePtr>> lists;
  for (const Array& array : arrays) {
    const graph::NodePtr& node = Internals::node(array);
    auto list = std::ranges::find(lists, node->engine, [](auto& each) { return each[0]->engine; });
    (list == lists.end() ? lists.emplace_back() : *list).push_back(node);
  }
  return lists;
}

}  // namespace

const graph::NodePtr& Internals::node(const Array& array) {
  if (!array.defined()) {
    fail<ValueError>("an Array that holds nothing was used. Assign an array to it first.");
  }
  return array.node_;
}

const Shape& Array::shape() const { return Internals::node(*this)->shape; }
DType Array::dtype() const { return Internals::node(*this)->dtype; }
Device Array::device() const { return Internals::device(Internals::node(*this)->engine); }

int64_t Array::shape(int axis) const { return shape()[ops::check_axis("shape", axis, shape())]; }

Array Array::to(const Device& device) const {
  if (device == this->device()) return *this;
  const auto move_back = [](const ops::Backward& pass) {
    return std::vector{pass.gradient().to(pass.inputs[0].device())};
  };
  return ops::with_gradient("to", {*this},
                            from_bytes(read_async().bytes(), shape(), dtype(), device), move_back);
}

PendingRead Array::read_async() const {
  return {ops::Replay::read(Internals::node(*this)), dtype(), size()};
}

void Array::require_one_element() const {
  if (size() == 1) return;
  fail<ValueError>("item: the array has shape {}, not one element. Use to_vector.", shape());
}

void Array::require_dtype(DType wanted) const {
  if (wanted == dtype()) return;
  fail<TypeError>("copy_to: the array holds {}, and the destination {}. Convert it with astype.",
                  dtype(), wanted);
}

void Array::copy_bytes_to(std::span<std::byte> destination) const {
  if (destination.size() != nbytes()) {
    fail<ValueError>("copy_to: shape {} of {} takes {} bytes, and the destination has {}.", shape(),
                     dtype(), nbytes(), destination.size());
  }
  const PendingRead read = read_async();
  std::ranges::copy(read.bytes(), destination.begin());
}

bool PendingRead::ready() const { return download_->ready(); }
std::span<const std::byte> PendingRead::bytes() const { return download_->wait(); }

void PendingRead::convert_into(DType dtype, void* values) const {
  convert_elements(bytes(), dtype_, static_cast<std::byte*>(values), dtype);
}

Array from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype,
                 const Device& device) {
  Array array = ops::make_source("asarray", graph::Constant{}, shape, dtype, device);
  if (bytes.size() != array.nbytes()) {
    fail<ValueError>(
        "asarray: {} values of type {} do not fit shape {}, which holds {}. Change "
        "one to match the other.",
        static_cast<double>(bytes.size()) / itemsize(dtype), dtype, shape, array.size());
  }
  if (!bytes.empty()) {
    Internals::node(array)->primitive = graph::Data{Internals::engine(device).upload(bytes)};
  }
  return array;
}

void eval(std::span<const Array> arrays) {
  for (auto& nodes : by_device(arrays)) {
    // A compiled function is planned as a whole.
    if (is_tracing()) std::erase_if(nodes, [](const auto& node) { return node->symbolic; });
    if (!nodes.empty()) nodes[0]->engine->evaluate(nodes);
  }
}

Explanation explain(std::span<const Array> arrays) {
  const auto lists = by_device(arrays);
  if (lists.size() > 1) {
    fail<ValueError>("explain: the arrays are on {} devices. Explain those of one at a time.",
                     lists.size());
  }
  return lists.empty() ? Explanation{} : lists[0][0]->engine->explain(lists[0]);
}

}  // namespace weft
