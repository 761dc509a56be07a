// From the graph's text to a program. docs/export.md describes the text.

#include <algorithm>
#include <charconv>
#include <set>

#include "core/format.h"
#include "core/integer_range.h"
#include "export/names.h"
#include "export/rules.h"
#include "io/json.h"

namespace weft::exported {
namespace {

using io::Json;

constexpr size_t max_signatures = 1024;
constexpr size_t max_names = 4096;
constexpr size_t max_name_bytes = 256;
/// Of one signature: its nodes, and the inputs of all of them.
constexpr size_t max_nodes = 1 << 18;
constexpr size_t max_edges = 1 << 20;

/// An object, every member of which must be taken.
class Fields {
 public:
  explicit Fields(Json object) : object_(std::move(object)), left_(object_.members()) {}

  std::optional<Json> find(std::string_view key) {
    const auto found = std::ranges::find(left_, key, &Member::first);
    if (found == left_.end()) return std::nullopt;
    Json value = found->second;
    left_.erase(found);
    return value;
  }

  Json operator[](std::string_view key) {
    if (const auto value = find(key)) return *value;
    object_.reject(weft::format("lacks the field \"{}\"", key));
  }

  void finish() const {
    if (left_.empty()) return;
    left_[0].second.reject(
        weft::format("is repeated, or is no field of version {}", format_version));
  }

 private:
  using Member = std::pair<std::string_view, Json>;
  Json object_;
  std::vector<Member> left_;
};

int64_t read_integer(const Json& json, IntegerRange range = integer_range(i64)) {
  if (!json.is_integer()) json.reject("must be an integer");
  const auto value = json.as<int64_t>();
  if (range.holds(value)) return value;
  json.reject(weft::format("is {}, but must be from {} to {}", value, range.lowest, range.highest));
}

int read_axis(const Json& json) {
  return static_cast<int>(read_integer(json, {0, Shape::capacity}));
}

Shape read_sizes(const Json& list) {
  Shape sizes;
  for (const Json& item : list.items(Shape::capacity)) sizes.push_back(read_integer(item));
  return sizes;
}

/// The numbers of some of the first `nodes` nodes.
std::vector<int> read_references(const Json& list, size_t nodes) {
  std::vector<int> numbers;
  for (const Json& item : list.items()) {
    const int64_t number = read_integer(item);
    if (number < 0 || std::cmp_greater_equal(number, nodes)) item.reject("names no earlier node");
    numbers.push_back(static_cast<int>(number));
  }
  return numbers;
}

/// Names are shown to users, so they have no control characters.
std::string read_name(const Json& json) {
  auto name = json.as<std::string>();
  const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; };
  if (name.empty() || name.size() > max_name_bytes || std::ranges::any_of(name, is_control)) {
    json.reject(weft::format("must be a name of 1 to {} bytes, on one line", max_name_bytes));
  }
  return name;
}

std::vector<std::string> read_names(const Json& list) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const Json& item : list.items(max_names)) {
    names.push_back(read_name(item));
    if (!seen.insert(names.back()).second) list.reject("has \"" + names.back() + "\" twice");
  }
  return names;
}

template <class Table>
auto read_word(const Table& table, const Json& json) {
  const std::string name = read_name(json);
  for (const auto& row : table) {
    if (row.name == name) return row.value;
  }
  json.reject(weft::format("is \"{}\", which version {} does not have", name, format_version));
}

graph::Constant read_constant(Fields& fields, DType dtype) {
  if (!is_floating(dtype)) {
    const auto bits = static_cast<uint64_t>(read_integer(fields["value"], integer_range(dtype)));
    return {dtype == i64 ? bits : bits & UINT32_MAX};
  }
  const Json json = fields["bits"];
  const auto digits = json.as<std::string>();
  const size_t wanted = dtype == f64 ? 16 : 8;
  uint64_t bits = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != wanted || std::from_chars(digits.data(), end, bits, 16).ptr != end) {
    json.reject(weft::format("must have {} hexadecimal digits", wanted));
  }
  return {bits};
}

graph::Attention read_attention(Fields& fields) {
  return {.scale = fields["scale"].as<float>(),
          .causal = fields["causal"].as<bool>(),
          .queries_are_newest = fields["queries_are_newest"].as<bool>(),
          .window = read_integer(fields["window"])};
}

graph::Primitive read_primitive(const Json& op, Fields& fields, DType dtype) {
  using namespace graph;
  const std::string name = read_name(op);
  const auto flag = [&](std::string_view key) { return fields[key].as<bool>(); };
  const auto reduction = [&] { return read_word(reduction_names, fields["reduction"]); };
  if (name == "input" || name == "weight") return Data{};
  if (name == "constant") return read_constant(fields, dtype);
  if (name == "iota") return Iota{};
  if (name == "view") return View{{read_sizes(fields["strides"]), read_integer(fields["offset"])}};
  if (name == "pad") return Pad{read_sizes(fields["before"])};
  if (name == "apply") return Apply{read_word(scalar_functions(), fields["function"])};
  if (name == "reduce") return Reduce{reduction(), read_axis(fields["axes"])};
  if (name == "matmul") return Matmul{};
  if (name == "gather") return Gather{read_axis(fields["axis"]), flag("wraps")};
  if (name == "scatter") return Scatter{read_axis(fields["axis"]), flag("wraps")};
  if (name == "concat") return Concat{read_axis(fields["axis"])};
  if (name == "sort") return Sort{flag("descending")};
  if (name == "scan") return Scan{reduction()};
  if (name == "attention") return read_attention(fields);
  op.reject(weft::format("is \"{}\", which version {} does not have", name, format_version));
}

class ProgramReader {
 public:
  Program read(const Json& json) && {
    Fields fields(json);
    check_version(fields["version"]);
    program_.input_names = read_names(fields["inputs"]);
    const Json outputs = fields["outputs"];
    program_.output_names = read_names(outputs);
    if (program_.output_names.empty()) outputs.reject("is empty");
    program_.result_form = read_word(result_form_names, fields["returns"]);
    if (program_.result_form == ResultForm::array && program_.output_names.size() > 1) {
      outputs.reject("has several names, but one array is returned");
    }
    for (const Json& weight : fields["weights"].items(max_nodes)) add_weight(weight);
    const Json signatures = fields["signatures"];
    for (const Json& signature : signatures.items(max_signatures)) add_graph(signature);
    if (program_.graphs.empty()) signatures.reject("is empty");
    fields.finish();
    return std::move(program_);
  }

 private:
  static void check_version(const Json& json) {
    const int64_t version = read_integer(json, {1, INT64_MAX});
    if (version <= format_version) return;
    json.reject(weft::format("is {}, and this Weft reads up to version {}. Upgrade Weft", version,
                             format_version));
  }

  void add_weight(const Json& json) {
    Fields fields(json);
    Weight weight{read_name(fields["name"]), read_sizes(fields["shape"]),
                  read_word(dtype_names, fields["dtype"])};
    if (const auto checksum = fields.find("crc32")) {
      weight.checksum = static_cast<uint32_t>(read_integer(*checksum, integer_range(u32)));
    }
    fields.finish();
    if (const auto fault = shape_fault(weight.shape, graph::max_elements); !fault.empty()) {
      json.reject(fault);
    }
    if (!weight_numbers_.emplace(weight.name, std::ssize(program_.weights)).second) {
      json.reject("has the name of another weight");
    }
    program_.weights.push_back(std::move(weight));
  }

  int find_weight(const Json& name, const Node& node) const {
    const auto found = weight_numbers_.find(read_name(name));
    if (found == weight_numbers_.end()) name.reject("names no weight");
    const Weight& weight = program_.weights[found->second];
    if (weight.shape != node.shape || weight.dtype != node.dtype) {
      name.reject(weft::format("names a weight that is {} {}", weight.dtype, weight.shape));
    }
    return found->second;
  }

  Node read_node(const Json& json, size_t number) const {
    Fields fields(json);
    const Json op = fields["op"];
    const DType dtype = read_word(dtype_names, fields["dtype"]);
    Node node{read_primitive(op, fields, dtype), read_sizes(fields["shape"]), dtype};
    const auto name = op.as<std::string_view>();
    if ((name == "input") != (number < program_.input_names.size())) {
      json.reject("is out of place: the nodes start with one \"input\" for each name");
    }
    if (name == "weight") node.weight = find_weight(fields["name"], node);
    if (const auto inputs = fields.find("inputs")) node.inputs = read_references(*inputs, number);
    fields.finish();
    return node;
  }

  std::vector<Node> read_nodes(const Json& list) const {
    std::vector<Node> nodes;
    Rules rules;
    size_t edges = 0;
    for (const Json& json : list.items(max_nodes)) {
      nodes.push_back(read_node(json, nodes.size()));
      edges += nodes.back().inputs.size();
      if (edges > max_edges) list.reject(weft::format("has more than {} inputs in all", max_edges));
      if (const auto fault = rules.fault_of_last(nodes); !fault.empty()) json.reject(fault);
    }
    if (nodes.size() < program_.input_names.size()) list.reject("lacks some of the inputs");
    return nodes;
  }

  void add_graph(const Json& json) {
    Fields fields(json);
    Graph graph{read_nodes(fields["nodes"]), program_.input_names.size()};
    const Json results = fields["results"];
    graph.results = read_references(results, graph.nodes.size());
    if (graph.results.size() != program_.output_names.size()) {
      results.reject("must have a node for each output");
    }
    fields.finish();
    std::string inputs;
    for (const Node& node : std::span(graph.nodes).first(graph.inputs)) {
      inputs += weft::format("{}{}", node.dtype, node.shape);
    }
    if (!input_types_.insert(inputs).second) json.reject("has the inputs of an earlier signature");
    program_.graphs.push_back(std::move(graph));
  }

  Program program_;
  std::map<std::string, int> weight_numbers_;
  std::set<std::string> input_types_;
};

}  // namespace

Program read_program(std::string_view text, const std::string& source) {
  return ProgramReader().read(Json::parse(text, "the graph of " + source));
}

}  // namespace weft::exported
