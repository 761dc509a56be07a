// The checks that every new node passes.

#include <algorithm>

#include "core/format.h"
#include "core/recycling_allocator.h"
#include "ops/internals.h"
#include "ops/lost_device.h"
#include "ops/opaque.h"
#include "ops/tape.h"
#include "ops/trace.h"
#include "plan/engine.h"

namespace weft::ops {
namespace {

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

bool reads_external(const graph::Node& node) {
  return std::ranges::any_of(node.inputs, [](const auto& input) { return input->external.load(); });
}

graph::NodePtr new_node(std::string_view operation, const std::shared_ptr<plan::Engine>& engine,
                        graph::Primitive primitive, const Shape& shape, DType dtype,
                        std::vector<graph::NodePtr> inputs) {
  const bool is_view = std::holds_alternative<graph::View>(primitive);
  check_shape(operation, shape, is_view ? graph::max_view_elements : graph::max_elements);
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
  node->stage = Tape::stage();
  if (Trace* trace = Trace::current()) {
    // Shared memory may differ in every call, so it is read when the compiled function runs.
    node->symbolic |= reads_external(*node);
    trace->note(node);
  }
  return node;
}

/// Work on the application's memory cannot wait, and neither can a backlog.
bool is_urgent(const graph::Node& node) {
  if (node.symbolic) return false;
  const bool is_view = std::holds_alternative<graph::View>(node.primitive);
  return (!is_view && reads_external(node)) || node.engine->has_backlog(node);
}

/// Each use of a view walks those below it, so a loop of `rest = rest[1:]` would be quadratic.
void keep_views_short(graph::Node& view) {
  constexpr int most_in_a_row = 16;
  view.views_in_a_row = static_cast<uint8_t>((view.inputs[0]->views_in_a_row + 1) % most_in_a_row);
  if (view.views_in_a_row == 0) view.engine->shorten(view);
}

Array add_node(std::string_view operation, const std::shared_ptr<plan::Engine>& engine,
               graph::Primitive primitive, const Shape& shape, DType dtype,
               std::vector<graph::NodePtr> inputs) {
  graph::NodePtr node =
      new_node(operation, engine, std::move(primitive), shape, dtype, std::move(inputs));
  const bool is_view = std::holds_alternative<graph::View>(node->primitive);
  if (is_view && !node->symbolic) node->external = reads_external(*node);
  if (Tape::is_recording_anywhere()) Tape::record(operation, node);
  if (is_view) keep_views_short(*node);
  if (is_urgent(*node)) engine->evaluate({&node, 1});
  return Internals::array(std::move(node));
}

void add_inputs(std::string_view operation, std::span<const Array> inputs,
                const std::shared_ptr<plan::Engine>& engine, std::vector<graph::NodePtr>& nodes) {
  nodes.reserve(nodes.size() + inputs.size());
  for (const Array& input : inputs) {
    if (nodes.emplace_back(Internals::node(input))->engine == engine) continue;
    fail_for_two_devices(operation, Internals::device(engine), input.device());
  }
}

}  // namespace

Array make(std::string_view operation, graph::Primitive primitive, const Shape& shape, DType dtype,
           std::span<const Array> inputs) {
  const auto& engine = Internals::node(inputs[0])->engine;
  std::vector<graph::NodePtr> nodes;
  add_inputs(operation, inputs, engine, nodes);
  return add_node(operation, engine, std::move(primitive), shape, dtype, std::move(nodes));
}

std::vector<Array> call_opaque(std::string_view operation, kernels::OpaqueCall call,
                               const OpaqueInputs& inputs, const Device& device) {
  const auto& engine = Internals::shared_engine(device);
  std::vector<graph::NodePtr> nodes;
  for (const auto* part : {&inputs.reads, &inputs.seeds, &inputs.scalars}) {
    add_inputs(operation, *part, engine, nodes);
  }
  for (const graph::NodePtr& input : nodes)
    check_shape(operation, input->shape, graph::max_elements);
  call.reads = static_cast<int>(inputs.reads.size());
  const auto kernel = std::make_shared<const kernels::OpaqueCall>(std::move(call));
  const graph::NodePtr node =
      new_node(operation, engine, graph::Call{kernel}, {}, u8, std::move(nodes));

  std::vector<Array> results;
  auto& links = std::get<graph::Call>(node->primitive).results;
  for (const kernels::OpaqueCall::Result& wanted : kernel->results) {
    const graph::Result which{static_cast<int>(links.size())};
    graph::NodePtr result = new_node(operation, engine, which, wanted.shape, wanted.dtype, {node});
    links.emplace_back(result->inputs.empty() ? nullptr : result);
    results.push_back(Internals::array(std::move(result)));
  }
  if (Tape::is_recording_anywhere()) Tape::record(operation, *node, results);
  if (is_urgent(*node)) eval(results);
  return results;
}

Array make_source(std::string_view operation, graph::Primitive primitive, const Shape& shape,
                  DType dtype, const Device& device) {
  return add_node(operation, Internals::shared_engine(device), std::move(primitive), shape, dtype,
                  {});
}

}  // namespace weft::ops
