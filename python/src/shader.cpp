// Raw shaders, which weft.Shader wraps.

#include "weft/shader.h"

#include "kernel_values.h"

namespace weft::python {

void bind_shader(nb::module_& lang) {
  nb::class_<Shader>(lang, "RawShader")
      .def_static("wgsl",
                  [](const std::string& source, const std::string& name, const std::string& entry) {
                    return Shader::wgsl(source, {name, entry});
                  })
      .def_static("spirv",
                  [](const nb::bytes& module, const std::string& name, const std::string& entry) {
                    return Shader::spirv(std::as_bytes(std::span(module.c_str(), module.size())),
                                         {name, entry});
                  })
      .def_prop_ro("name", &Shader::name)
      .def_prop_ro("hash", &Shader::hash)
      .def_prop_ro("signature", &Shader::signature)
      .def("call", [](const Shader& self, const std::vector<Operand>& operands,
                      const kernel::Launch& launch) {
        return without_gil([&] { return self.with(launch).call(kernel_arguments(operands)); });
      });
}

}  // namespace weft::python
