// What `weft.export` needs from C++. weft/_export.py flattens and names arguments and results.

#include "weft/export.h"

#include <nanobind/stl/pair.h>

#include "core/format.h"
#include "loading.h"

namespace weft::python {
namespace {

using Entry = ExportSignature::Entry;

void add_trace(Exporter& exporter, nb::handle function, const std::vector<Array>& inputs) {
  const auto call = [function](std::span<const Array> arguments) {
    const WithGil held;
    return nb::cast<std::vector<Array>>(function(std::vector(arguments.begin(), arguments.end())));
  };
  without_gil([&] { exporter.add(call, inputs); });
}

void save_traces(const Exporter& exporter, nb::handle path, std::vector<std::string> input_names,
                 std::vector<std::string> output_names, ResultForm form) {
  const ExportOptions options{std::move(input_names), std::move(output_names), form};
  without_gil([&, file = to_path(path)] { exporter.save(file, options); });
}

void bind_signatures(nb::module_& module) {
  nb::class_<ExportSignature> signature(
      module, "ExportSignature", "The inputs that a function was traced for, and its outputs.");
  nb::class_<Entry>(signature, "Entry", "One input or output.")
      .def_ro("name", &Entry::name, "What calls and results name it by.")
      .def_ro("shape", &Entry::shape, "The size of each axis.")
      .def_ro("dtype", &Entry::dtype, "The type of the elements.")
      .def("__repr__", [](const Entry& self) {
        return weft::format("<{}: {} {}>", self.name, self.dtype, self.shape);
      });
  signature.def_ro("inputs", &ExportSignature::inputs, "In the order of positional arguments.")
      .def_ro("outputs", &ExportSignature::outputs, "In the order of the results.")
      .def("__repr__", [](const ExportSignature& self) { return to_string(self); });
}

}  // namespace

void bind_export(nb::module_& module, nb::module_& internal) {
  bind_signatures(module);
  nb::enum_<ResultForm>(internal, "ResultForm", "How an exported function returns its outputs.")
      .value("ARRAY", ResultForm::array)
      .value("TUPLE", ResultForm::tuple)
      .value("DICT", ResultForm::dict);

  nb::class_<Exporter>(internal, "Exporter", "The signatures of one file.")
      .def(nb::init<>())
      .def("add", add_trace, "function"_a, "inputs"_a, "Traces a function of a list of arrays.")
      .def("save", save_traces, "path"_a, "input_names"_a, "output_names"_a, "form"_a,
           "Writes the file.");

  nb::class_<ExportedFunction>(internal, "Exported",
                               "A loaded file, as a function of named arrays.")
      .def(
          "__init__",
          [](ExportedFunction* self, nb::handle path, const Device& device) {
            new (self) ExportedFunction(
                without_gil([&, file = to_path(path)] { return load_exported(file, device); }));
          },
          "path"_a, "device"_a.none())
      .def("run", &ExportedFunction::run, "inputs"_a, nb::call_guard<WithoutGil>(),
           "Queues the work.")
      .def(
          "save",
          [](const ExportedFunction& self, nb::handle path) {
            without_gil([&, file = to_path(path)] { self.save(file); });
          },
          "path"_a, "Writes the file again.")
      .def_prop_ro(
          "signatures", [](const ExportedFunction& self) { return self.signatures(); },
          "At least one.")
      .def_prop_ro("form", &ExportedFunction::result_form, "How the outputs are returned.")
      .def_prop_ro("device", &ExportedFunction::device, "Where it runs.");
}

}  // namespace weft::python
