// Calls of kernels and of `map`. weft/_kernel binds their arguments and launches.

#include <nanobind/stl/tuple.h>

#include "kernel_values.h"
#include "weft/settings.h"

namespace weft::python {
namespace {

/// The function comes with each call and is not kept, so that a cycle through it stays visible to
/// the garbage collector.
class TracedKernel {
 public:
  TracedKernel(std::string name, std::vector<kernel::Parameter> parameters)
      : kernel_(std::move(name), std::move(parameters), trace) {}

  template <auto method>
  auto run(const nb::callable& body, const kernel::Arguments& arguments,
           const kernel::Launch& launch) const {
    struct Restore {
      nb::handle outer;
      ~Restore() { running = outer; }
    } const restore{std::exchange(running, body)};
    return (kernel_.with(launch).*method)(arguments);
  }

 private:
  static void trace(const std::vector<kernel::Traced>& traced) {
    const WithGil held;
    nb::list parameters;
    for (const kernel::Traced& each : traced) {
      if (const auto* buffer = std::get_if<kernel::Buffer>(&each)) parameters.append(*buffer);
      if (const auto* value = std::get_if<kernel::Expr>(&each)) parameters.append(*value);
    }
    running(parameters);
  }

  static inline thread_local nb::handle running;
  Kernel kernel_;
};

void bind_launch(nb::module_& lang) {
  nb::enum_<kernel::Role>(lang, "Role")
      .value("In", kernel::Role::in)
      .value("Out", kernel::Role::out)
      .value("InOut", kernel::Role::in_out)
      .value("Value", kernel::Role::value)
      .value("Const", kernel::Role::constant);
  using Outputs = std::vector<std::tuple<Shape, std::optional<DType>, bool>>;
  nb::class_<kernel::Launch>(lang, "Launch")
      .def(
          "__init__",
          [](kernel::Launch* self, const Shape& grid, const Shape& groups, const Shape& group,
             const Outputs& outputs, const std::optional<Device>& device, bool debug) {
            kernel::Launch launch{
                .grid = grid, .groups = groups, .group = group, .device = device, .debug = debug};
            for (const auto& [shape, dtype, zeroed] : outputs)
              launch.outputs.push_back({shape, dtype, zeroed});
            new (self) kernel::Launch(std::move(launch));
          },
          "grid"_a, "groups"_a, "group"_a, "outputs"_a, "device"_a.none(), "debug"_a);
}

void bind_traced_kernel(nb::module_& lang) {
  using Parameters = std::vector<std::tuple<std::string, kernel::Role, std::optional<DType>>>;
  using Operands = std::vector<Operand>;
  using kernel::Launch;
  nb::class_<TracedKernel>(lang, "TracedKernel")
      .def("__init__",
           [](TracedKernel* self, const std::string& name, const Parameters& described) {
             std::vector<kernel::Parameter> parameters;
             for (const auto& [each, role, dtype] : described)
               parameters.push_back({each, role, dtype});
             new (self) TracedKernel(name, std::move(parameters));
           })
      .def("call",
           [](const TracedKernel& self, const nb::callable& body, const Operands& operands,
              const Launch& launch) {
             return self.run<&Kernel::call>(body, kernel_arguments(operands), launch);
           })
      .def("wgsl",
           [](const TracedKernel& self, const nb::callable& body, const Operands& operands,
              const Launch& launch) {
             return self.run<&Kernel::wgsl>(body, kernel_arguments(operands), launch);
           })
      .def("spirv", [](const TracedKernel& self, const nb::callable& body, const Operands& operands,
                       const Launch& launch) {
        const auto words = self.run<&Kernel::spirv>(body, kernel_arguments(operands), launch);
        return nb::bytes(words.data(), words.size() * sizeof(uint32_t));
      });

  lang.def("map_arrays", [](const nb::callable& body, const std::vector<Array>& arrays) {
    const ScalarFunction function = [&](const std::vector<kernel::Expr>& elements) {
      const WithGil held;
      kernel::Args results;
      for (const nb::handle each : body(elements))
        results.push_back(kernel_operand("a result", each));
      return results;
    };
    return weft::map(function, std::span(arrays));
  });
}

void print_to_python(std::string_view line) {
  const WithGil held;
  nb::print(nb::str(line.data(), line.size()));
}

}  // namespace

kernel::Arguments kernel_arguments(const std::vector<Operand>& operands) {
  kernel::Arguments arguments;
  for (const Operand& each : operands) {
    arguments.push_back(each.array() ? kernel::Argument(*each.array()) : *each.scalar());
  }
  return arguments;
}

void bind_kernel_calls(nb::module_& lang) {
  bind_launch(lang);
  bind_traced_kernel(lang);
  set_kernel_print_sink(print_to_python);
}

}  // namespace weft::python
