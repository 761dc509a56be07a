// The extension `weft._core`. Classes are bound before the functions that name them.

#include "binding.h"

namespace weft::python {

void bind_errors(nb::module_& module);
void bind_threads(nb::module_& module);
void bind_dtypes(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_array(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_asarray(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_type_functions(nb::module_& module);
void bind_elementwise(nb::module_& module);
void bind_statistics(nb::module_& module);
void bind_linalg(nb::module_& module);
void bind_printing(nb::module_& module);
void bind_indexing(nb::module_& module);
void bind_manipulation(nb::module_& module);
void bind_searching(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_evaluation(nb::module_& module);
void bind_compile(nb::module_& module, nb::module_& internal);
void bind_autograd(nb::module_& module, nb::module_& internal);
void bind_random(nb::module_& module);
void bind_nn_functions(nb::module_& module);
void bind_nn_losses(nb::module_& module);
void bind_nn_spatial(nb::module_& module);
void bind_live_arrays(nb::module_& module);
void bind_nn_modules(nb::module_& module);
void bind_nn_builder(nb::module_& module);
void bind_nn_init(nb::module_& module);
void bind_optim(nb::module_& module);
void bind_safetensors(nb::module_& module);
void bind_registry(nb::module_& module);
void bind_tokenizer(nb::module_& module);
void bind_generation_results(nb::module_& module);
void bind_language_models(nb::module_& module);
void bind_generation(nb::module_& module);
void bind_chat(nb::module_& module);
void bind_images(nb::module_& module);
void bind_encoders(nb::module_& module);
void bind_export(nb::module_& module, nb::module_& internal);
void bind_pickling(nb::module_& module, nb::module_& internal);
void bind_kernel_values(nb::module_& lang);
void bind_kernel_language(nb::module_& lang);
void bind_kernel_calls(nb::module_& lang);
void bind_shader(nb::module_& lang);
void bind_array_methods(nb::module_& module);

namespace {

void bind(nb::module_& module) {
  nb::module_ functional = module.def_submodule("nn_functional");
  nb::module_ modules = module.def_submodule("nn_modules");
  nb::module_ init = module.def_submodule("nn_init");
  nb::module_ optim = module.def_submodule("optimizers");
  nb::module_ random = module.def_submodule("random_functions");
  nb::module_ lang = module.def_submodule("lang");
  nb::module_ internal = module.def_submodule("internal");

  internal.attr("version") = WEFT_VERSION;

  bind_errors(module);
  bind_threads(module);
  bind_dtypes(module);
  bind_devices(module);
  bind_array(module);
  bind_operators(module);
  bind_array_methods(module);
  bind_asarray(module);
  bind_creation(module);
  bind_type_functions(module);
  bind_elementwise(module);
  bind_statistics(module);
  bind_linalg(module);
  bind_printing(module);
  bind_indexing(module);
  bind_manipulation(module);
  bind_searching(module);
  bind_dlpack(module);
  bind_evaluation(module);
  bind_compile(module, internal);
  bind_autograd(module, internal);
  bind_kernel_values(lang);
  bind_kernel_language(lang);
  bind_kernel_calls(lang);
  bind_shader(lang);
  bind_random(random);
  bind_tokenizer(module);
  bind_generation_results(module);
  bind_language_models(module);
  bind_generation(module);
  bind_chat(module);
  bind_images(module);
  bind_encoders(module);
  bind_nn_functions(functional);
  bind_nn_spatial(functional);
  bind_nn_losses(functional);
  bind_live_arrays(modules);
  bind_nn_modules(modules);
  bind_nn_builder(modules);
  bind_nn_init(init);
  bind_optim(optim);
  bind_safetensors(module);
  bind_registry(module);
  bind_export(module, internal);
  bind_pickling(module, internal);
}

/// Keeps the submodules out of `from weft._core import *`.
void list_exports(nb::module_& module) {
  nb::list names;
  for (const auto [name, value] : nb::cast<nb::dict>(module.attr("__dict__"))) {
    const bool is_private = nb::borrow<nb::str>(name).c_str()[0] == '_';
    if (!is_private && !nb::isinstance<nb::module_>(value)) names.append(name);
  }
  module.attr("__all__") = names;
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_core, module) {
  // The element types are never freed, and neither is what daemon threads hold.
  nanobind::set_leak_warnings(false);
  weft::python::bind(module);
  weft::python::list_exports(module);
}
