#pragma once

// The way between the public handles and the graph, for the array functions and for tests.

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "backend/backend.h"
#include "graph/node.h"
#include "weft/array.h"
#include "weft/compile.h"

namespace weft {

struct Internals {
  using Place = Variable::Place;
  /// Raises if `array` is undefined.
  static const graph::NodePtr& node(const Array& array);
  static Array array(graph::NodePtr node) { return Array(std::move(node)); }
  static plan::Engine& engine(const Device& device) { return *device.engine_; }
  static const std::shared_ptr<plan::Engine>& shared_engine(const Device& device) {
    return device.engine_;
  }
  static Device device(std::shared_ptr<plan::Engine> engine) { return Device(std::move(engine)); }
  static Place& place(const Variable& variable) { return *variable.place_; }
  /// A handle to a back end's device that is not in the registry.
  static Device adopt(std::shared_ptr<backend::Device> device);
};

namespace ops {

/// Adds a node. It raises, naming `operation`, if the inputs are on different devices, if the
/// device lacks `dtype`, or if the shape is negative or too large. An empty shape gives an empty
/// constant, so no kernel sees one.
Array make(std::string_view operation, graph::Primitive primitive, const Shape& shape, DType dtype,
           std::span<const Array> inputs);
inline Array make(std::string_view operation, graph::Primitive primitive, const Shape& shape,
                  DType dtype, std::initializer_list<Array> inputs) {
  return make(operation, std::move(primitive), shape, dtype, {inputs.begin(), inputs.size()});
}
/// The same for a node without inputs.
Array make_source(std::string_view operation, graph::Primitive primitive, const Shape& shape,
                  DType dtype, const Device& device);

}  // namespace ops
}  // namespace weft
