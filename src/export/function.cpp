#include "export/function.h"

#include <algorithm>

#include "core/format.h"
#include "ops/internals.h"
#include "ops/lost_device.h"

namespace weft {
namespace {

using Entries = std::vector<ExportSignature::Entry>;

constexpr std::string_view running = "exported function";

std::string list_entries(const Entries& entries) {
  std::vector<std::string> parts;
  for (const auto& [name, shape, dtype] : entries) {
    parts.push_back(weft::format("{}: {} {}", name, dtype, shape));
  }
  return "(" + join(parts) + ")";
}

std::string list_accepted(std::span<const ExportSignature> signatures) {
  std::vector<std::string> parts;
  for (const ExportSignature& signature : signatures)
    parts.push_back(list_entries(signature.inputs));
  return join(parts, " or ");
}

/// Adds the graph's nodes to the device's, as the array functions once did.
std::vector<Array> replay(const exported::Loaded& loaded, const exported::Graph& graph,
                          std::span<const Array> inputs) {
  std::vector<Array> values(inputs.begin(), inputs.end());
  const auto values_at = [&](const std::vector<int>& numbers) {
    std::vector<Array> picked;
    picked.reserve(numbers.size());
    for (const int number : numbers) picked.push_back(values[number]);
    return picked;
  };
  for (const auto& [primitive, shape, dtype, operands, weight] :
       std::span(graph.nodes).subspan(graph.inputs)) {
    values.push_back(weight >= 0 ? loaded.weights[weight]
                     : operands.empty()
                         ? ops::make_source(running, primitive, shape, dtype, loaded.device)
                         : ops::make(running, primitive, shape, dtype, values_at(operands)));
  }
  return values_at(graph.results);
}

bool have_types(std::span<const Array> inputs, const ExportSignature& signature) {
  return std::ranges::equal(inputs, signature.inputs, {}, &Array::dtype,
                            &ExportSignature::Entry::dtype);
}

bool have_shapes(std::span<const Array> inputs, const ExportSignature& signature) {
  const auto fits = [](const Array& input, const auto& entry) {
    return input.shape() == entry.shape;
  };
  return std::ranges::equal(inputs, signature.inputs, fits);
}

size_t choose_signature(std::span<const ExportSignature> signatures,
                        std::span<const Array> inputs) {
  bool has_known_types = false;
  for (size_t i = 0; i < signatures.size(); ++i) {
    if (!have_types(inputs, signatures[i])) continue;
    if (have_shapes(inputs, signatures[i])) return i;
    has_known_types = true;
  }
  Entries given = signatures[0].inputs;
  if (given.size() != inputs.size()) {
    fail<ValueError>("{}: it takes {} inputs, not {}. Give {}.", running, given.size(),
                     inputs.size(), list_accepted(signatures));
  }
  for (size_t i = 0; i < given.size(); ++i) {
    given[i] = {given[i].name, inputs[i].shape(), inputs[i].dtype()};
  }
  const std::string problem = weft::format("{}: the inputs are {}, but it takes {}.", running,
                                           list_entries(given), list_accepted(signatures));
  if (!has_known_types) fail<TypeError>("{} Convert them to those types.", problem);
  fail<ValueError>("{} For other shapes, export it with an example of each.", problem);
}

}  // namespace

std::string to_string(const ExportSignature& signature) {
  return list_entries(signature.inputs) + " -> " + list_entries(signature.outputs);
}

std::vector<ExportSignature> exported::signatures_of(const Program& program) {
  std::vector<ExportSignature> signatures;
  for (const Graph& graph : program.graphs) {
    auto& [inputs, outputs] = signatures.emplace_back();
    for (size_t i = 0; i < graph.inputs; ++i) {
      inputs.push_back({program.input_names[i], graph.nodes[i].shape, graph.nodes[i].dtype});
    }
    for (size_t i = 0; i < graph.results.size(); ++i) {
      const Node& node = graph.nodes[graph.results[i]];
      outputs.push_back({program.output_names[i], node.shape, node.dtype});
    }
  }
  return signatures;
}

ExportedFunction exported::Access::make_function(Loaded loaded) {
  const auto shared = std::make_shared<const Loaded>(std::move(loaded));
  ExportedFunction::State state{shared, signatures_of(shared->program)};
  for (const Graph& graph : shared->program.graphs) {
    state.compiled.emplace_back(
        [shared, &graph](std::span<const Array> inputs) { return replay(*shared, graph, inputs); });
  }
  return ExportedFunction(std::make_shared<const ExportedFunction::State>(std::move(state)));
}

std::vector<Array> ExportedFunction::operator()(std::span<const Array> inputs) const {
  const size_t chosen = choose_signature(signatures(), inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].device() == device()) continue;
    fail<ValueError>("{}: \"{}\" is on {}, and the function on {}. Move it there.", running,
                     signatures()[0].inputs[i].name, ops::id_unless_lost(inputs[i].device()),
                     ops::id_unless_lost(device()));
  }
  return state_->compiled[chosen](inputs);
}

NamedArrays ExportedFunction::run(const NamedArrays& inputs) const {
  const exported::Program& program = state_->loaded->program;
  const std::vector<std::string>& names = program.input_names;
  const auto refuse = [&](std::string_view name, std::string_view problem) {
    fail<ValueError>("{}: \"{}\" {}. It takes {}.", running, name, problem,
                     list_accepted(signatures()));
  };
  std::vector<Array> ordered(names.size());
  for (const auto& [name, array] : inputs) {
    const auto place = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (place == names.size()) refuse(name, "is none of its inputs");
    if (ordered[place].defined()) refuse(name, "is given twice");
    ordered[place] = array;
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!ordered[i].defined()) refuse(names[i], "is missing");
  }
  NamedArrays outputs;
  for (const Array& output : (*this)(ordered)) {
    outputs.emplace_back(program.output_names[outputs.size()], output);
  }
  return outputs;
}

const std::vector<ExportSignature>& ExportedFunction::signatures() const {
  return state_->signatures;
}
ResultForm ExportedFunction::result_form() const { return state_->loaded->program.result_form; }
const Device& ExportedFunction::device() const { return state_->loaded->device; }

}  // namespace weft
