// The C++ side of `nn.ModelBuilder`.

#include "module_core.h"
#include "nn/front_end.h"
#include "nn_settings.h"

namespace weft::python {
namespace {

void add_to_builder(nn::ModelBuilder& builder, const Core& core) {
  try {
    builder.add(core.module);
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    const std::string text =
        nn::Access::describe_next(builder, core->kind()) + nb::str(error.value()).c_str();
    nb::raise_from(error, error.matches(PyExc_TypeError) ? PyExc_TypeError : PyExc_ValueError, "%s",
                   text.c_str());
  }
}

}  // namespace

void bind_nn_builder(nb::module_& module) {
  using Name = const std::string&;
  using Builder = nn::ModelBuilder;
  nb::class_<Builder>(module, "Builder", "The C++ side of `ModelBuilder`.")
      .def(
          "__init__",
          [](Builder* self, const Shape& shape, const std::optional<Device>& device,
             std::optional<DType> dtype) { new (self) Builder(shape, placement(device, dtype)); },
          "input_shape"_a, "device"_a.none(), "dtype"_a.none())
      .def("add_module", add_to_builder)
      .def("add_layer",
           [](Builder& self, Name kind, const SettingsDict& settings) {
             self.add(kind, to_settings(nn::Access::describe_next(self, kind) + kind, settings));
             return Core{self.layers().back().layer};
           })
      .def("add_activation",
           [](Builder& self, Name name, const SettingsDict& settings) {
             self.activation(name,
                             to_settings(nn::Access::describe_next(self, name) + name, settings));
             return Core{self.layers().back().layer};
           })
      .def("output_shape", [](const Builder& self) { return self.output_shape(); })
      .def("summary", &Builder::summary);
}

}  // namespace weft::python
