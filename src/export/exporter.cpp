#include <algorithm>
#include <map>

#include "core/crc32.h"
#include "core/format.h"
#include "core/interrupt.h"
#include "export/file.h"
#include "export/tracer.h"

namespace weft {
namespace {

using exported::Traced;

/// The weights of all signatures, each stored once. They are compared by their bytes, since a
/// function may upload the same values in each trace.
class WeightTable {
 public:
  int number_of(const Array& array) {
    const auto known =
        std::ranges::find_if(arrays, [&](const Array& each) { return each.is(array); });
    if (known != arrays.end()) return static_cast<int>(known - arrays.begin());
    check_interrupt();
    const PendingRead read = array.read_async();
    const uint32_t checksum = crc32(read.bytes());
    std::vector<int>& alike = by_checksum_[checksum];
    for (const int number : alike) {
      const Array& other = arrays[number];
      if (other.shape() == array.shape() && other.dtype() == array.dtype() &&
          std::ranges::equal(other.read_async().bytes(), read.bytes())) {
        return number;
      }
    }
    alike.push_back(static_cast<int>(arrays.size()));
    weights.push_back({weft::format("w{}", arrays.size()), array.shape(), array.dtype(), checksum});
    arrays.push_back(array);
    return alike.back();
  }

  std::vector<exported::Weight> weights;
  std::vector<Array> arrays;

 private:
  std::map<uint32_t, std::vector<int>> by_checksum_;
};

std::vector<std::string> names_for(std::string_view role, size_t count,
                                   std::vector<std::string> given) {
  if (!given.empty() && given.size() != count) {
    fail<ValueError>("export: there are {} {}s, and {} names for them. Give one for each.", count,
                     role, given.size());
  }
  while (given.size() < count) given.push_back(weft::format("{}_{}", role, given.size()));
  return given;
}

void require_new_signature(const exported::Graph& added, const exported::Graph& earlier) {
  if (added.inputs != earlier.inputs || added.results.size() != earlier.results.size()) {
    fail<ValueError>(
        "export: one example has {} inputs and {} outputs, and another {} and {}. Export them to "
        "separate files.",
        earlier.inputs, earlier.results.size(), added.inputs, added.results.size());
  }
  const auto alike = [](const exported::Node& a, const exported::Node& b) {
    return a.shape == b.shape && a.dtype == b.dtype;
  };
  if (std::ranges::equal(std::span(added.nodes).first(added.inputs),
                         std::span(earlier.nodes).first(earlier.inputs), alike)) {
    fail<ValueError>(
        "export: two examples have the same shapes and types, so no call could choose between "
        "them. Leave one out.");
  }
}

/// No file is written that would not load.
void require_readable(const std::string& text) try {
  exported::read_program(text, "the function");
} catch (const IoError& error) {
  fail<ValueError>("export: {}", error.what());
}

}  // namespace

struct Exporter::State {
  std::vector<Traced> traces;
};

Exporter::Exporter() : state_(std::make_shared<State>()) {}

Exporter& Exporter::add(const CompiledFunction::Function& function, std::span<const Array> inputs) {
  Traced traced = exported::trace_graph(function, inputs);
  for (const Traced& earlier : state_->traces) require_new_signature(traced.graph, earlier.graph);
  state_->traces.push_back(std::move(traced));
  return *this;
}

void Exporter::save(const std::filesystem::path& path, const ExportOptions& options) const {
  if (state_->traces.empty()) fail<ValueError>("export: there is no example. Give at least one.");
  const exported::Graph& first = state_->traces[0].graph;
  exported::Program program{
      .input_names = names_for("input", first.inputs, options.input_names),
      .output_names = names_for("output", first.results.size(), options.output_names),
      .result_form = options.result_form.value_or(first.results.size() == 1 ? ResultForm::array
                                                                            : ResultForm::tuple)};
  WeightTable table;
  for (const Traced& traced : state_->traces) {
    for (exported::Node& node : program.graphs.emplace_back(traced.graph).nodes) {
      if (node.weight >= 0) node.weight = table.number_of(traced.weights[node.weight]);
    }
  }
  program.weights = table.weights;
  const std::string text = exported::write_program(program);
  require_readable(text);
  exported::write_file(path, text, program, table.arrays);
}

void export_function(const CompiledFunction::Function& function, const std::vector<Array>& inputs,
                     const std::filesystem::path& path, const ExportOptions& options) {
  Exporter().add(function, inputs).save(path, options);
}

}  // namespace weft
