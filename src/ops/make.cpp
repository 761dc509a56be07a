// The checks that every new node passes.

#include <algorithm>

#include "core/format.h"
#include "core/recycling_allocator.h"
#include "ops/internals.h"
#include "ops/trace.h"
#include "plan/engine.h"

namespace weft::ops {
namespace {

/// What broadcasting may reach before positions overflow.
constexpr int64_t max_view_elements = int64_t{1} << 60;

void check_shape(std::string_view operation, const Shape& shape, int64_t max_elements) {
  double elements = 1;
  for (const int64_t size : shape) {
    if (size < 0) {
      fail<ValueError>("{}: shape {} has a negative size. Use sizes of 0 or more.", operation,
                       shape);
    }
    elements *= static_cast<double>(std::max<int64_t>(size, 1));
  }
  if (elements > static_cast<double>(max_elements)) {
    fail<ValueError>("{}: shape {} has more than {} elements. Work on it in pieces.", operation,
                     shape, max_elements);
  }
}

/// Only broadcasting makes an axis that a kernel cannot count along.
void check_axis_lengths(std::string_view operation, const Shape& shape) {
  if (std::ranges::all_of(shape, [](int64_t size) { return size <= graph::max_elements; })) return;
  fail<ValueError>("{}: shape {} has an axis of more than {} elements. Work on it in pieces.",
                   operation, shape, graph::max_elements);
}

Array add_node(std::string_view operation, const std::shared_ptr<plan::Engine>& engine,
               graph::Primitive primitive, const Shape& shape, DType dtype,
               std::vector<graph::NodePtr> inputs) {
  const bool is_view = std::holds_alternative<graph::View>(primitive);
  check_shape(operation, shape, is_view ? max_view_elements : graph::max_elements);
  if (std::holds_alternative<graph::Reduce>(primitive) ||
      std::holds_alternative<graph::Sort>(primitive)) {
    check_shape(operation, inputs[0]->shape, graph::max_elements);
  }
  if (!is_view) {
    for (const graph::NodePtr& input : inputs) check_axis_lengths(operation, input->shape);
  }
  if (itemsize(dtype) == 8 && !Internals::device(engine).supports(dtype)) {
    fail<TypeError>("{}: {} has no {}. Use a 32-bit type, or the cpu.", operation,
                    engine->device().info().id, dtype);
  }
  if (shape.elements() == 0) {
    primitive = graph::Constant{};
    inputs.clear();
  }
  auto node =
      std::allocate_shared<graph::Node>(RecyclingAllocator<graph::Node>(), engine,
                                        std::move(primitive), shape, dtype, std::move(inputs));
  const bool reads_external =
      std::ranges::any_of(node->inputs, [](const auto& input) { return input->external.load(); });
  if (Trace* trace = Trace::current()) {
    // Shared memory may differ in every call, so it is read when the compiled function runs.
    node->symbolic |= reads_external;
    trace->note(*node);
  }
  if (node->symbolic) return Internals::array(std::move(node));
  if (is_view && reads_external) node->external = true;
  if ((reads_external && !is_view) || engine->has_backlog(*node)) engine->evaluate({&node, 1});
  return Internals::array(std::move(node));
}

}  // namespace

Array make(std::string_view operation, graph::Primitive primitive, const Shape& shape, DType dtype,
           std::span<const Array> inputs) {
  const auto& engine = Internals::node(inputs[0])->engine;
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (const Array& input : inputs) {
    if (nodes.emplace_back(Internals::node(input))->engine == engine) continue;
    fail<ValueError>("{}: the arrays are on different devices, {} and {}. Move one with to().",
                     operation, inputs[0].device().id(), input.device().id());
  }
  return add_node(operation, engine, std::move(primitive), shape, dtype, std::move(nodes));
}

Array make_source(std::string_view operation, graph::Primitive primitive, const Shape& shape,
                  DType dtype, const Device& device) {
  return add_node(operation, Internals::shared_engine(device), std::move(primitive), shape, dtype,
                  {});
}

}  // namespace weft::ops
