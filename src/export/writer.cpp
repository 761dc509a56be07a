// From a program to the graph's text. docs/export.md describes the text.

#include "core/json_object.h"
#include "export/names.h"

namespace weft::exported {
namespace {

std::vector<int64_t> listed(const Shape& sizes) { return {sizes.begin(), sizes.end()}; }

/// Starts a node's object with its operation and that operation's own fields.
struct PrimitiveWriter {
  const Program& program;
  const Node& node;

  static JsonObject op(std::string_view name) { return JsonObject().add("op", name); }
  static std::string_view name_of(kernels::ReduceOp op) {
    return row_for(reduction_names, op).name;
  }

  JsonObject operator()(const graph::Data& /*data*/) const {
    if (node.weight < 0) return op("input");
    return op("weight").add("name", program.weights[node.weight].name);
  }
  JsonObject operator()(const graph::Constant& constant) const {
    if (is_floating(node.dtype)) {
      const int digits = node.dtype == f64 ? 16 : 8;
      return op("constant").add("bits", weft::format("{:0{}x}", constant.bits, digits));
    }
    const bool is_short_and_signed = node.dtype == i8 || node.dtype == i32;
    return op("constant")
        .add("value", is_short_and_signed ? static_cast<int32_t>(constant.bits)
                                          : static_cast<int64_t>(constant.bits));
  }
  JsonObject operator()(const graph::Iota& /*iota*/) const { return op("iota"); }
  JsonObject operator()(const graph::View& view) const {
    std::vector<int64_t> strides = listed(view.layout.strides);
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      if (node.shape[axis] == 1) strides[axis] = 0;
    }
    return op("view").add("strides", strides).add("offset", view.layout.offset);
  }
  JsonObject operator()(const graph::Pad& pad) const {
    return op("pad").add("before", listed(pad.before));
  }
  JsonObject operator()(const graph::Apply& apply) const {
    return op("apply").add("function", row_for(scalar_functions(), apply.op).name);
  }
  JsonObject operator()(const graph::Reduce& reduce) const {
    return op("reduce").add("reduction", name_of(reduce.op)).add("axes", reduce.axes);
  }
  JsonObject operator()(const graph::Matmul& /*matmul*/) const { return op("matmul"); }
  JsonObject operator()(const graph::Gather& gather) const {
    return op("gather").add("axis", gather.axis).add("wraps", gather.wraps);
  }
  JsonObject operator()(const graph::Scatter& scatter) const {
    return op("scatter").add("axis", scatter.axis).add("wraps", scatter.wraps);
  }
  JsonObject operator()(const graph::Concat& concat) const {
    return op("concat").add("axis", concat.axis);
  }
  JsonObject operator()(const graph::Sort& sort) const {
    return op("sort").add("descending", sort.descending);
  }
  JsonObject operator()(const graph::Scan& scan) const {
    return op("scan").add("reduction", name_of(scan.op));
  }
  JsonObject operator()(const graph::Attention& attention) const {
    return op("attention")
        .add("scale", static_cast<double>(attention.scale))
        .add("causal", attention.causal)
        .add("queries_are_newest", attention.queries_are_newest)
        .add("window", attention.window);
  }
  // The tracer refuses these, and the reader would.
  JsonObject operator()(const graph::Call& /*call*/) const { return op("call"); }
  JsonObject operator()(const graph::Result& /*result*/) const { return op("result"); }
};

JsonObject& add_type(JsonObject& object, DType dtype, const Shape& shape) {
  return object.add("dtype", row_for(dtype_names, dtype).name).add("shape", listed(shape));
}

JsonObject write_graph(const Program& program, const Graph& graph) {
  std::vector<JsonObject> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(std::visit(PrimitiveWriter{program, node}, node.primitive));
    add_type(nodes.back(), node.dtype, node.shape);
    if (!node.inputs.empty()) nodes.back().add("inputs", node.inputs);
  }
  return JsonObject().add("nodes", nodes).add("results", graph.results);
}

}  // namespace

std::string write_program(const Program& program) {
  std::vector<JsonObject> weights;
  for (const Weight& weight : program.weights) {
    JsonObject& object = weights.emplace_back().add("name", weight.name);
    add_type(object, weight.dtype, weight.shape);
    if (weight.checksum) object.add("crc32", *weight.checksum);
  }
  std::vector<JsonObject> signatures;
  signatures.reserve(program.graphs.size());
  for (const Graph& graph : program.graphs) signatures.push_back(write_graph(program, graph));
  return JsonObject()
      .add("version", format_version)
      .add("inputs", program.input_names)
      .add("outputs", program.output_names)
      .add("returns", row_for(result_form_names, program.result_form).name)
      .add("weights", weights)
      .add("signatures", signatures)
      .text();
}

}  // namespace weft::exported
