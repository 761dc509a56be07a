// What pickling needs from C++. The pickles' forms are in weft/_pickling.py.

#include "pickling.h"

#include "host.h"
#include "weft/autograd.h"
#include "weft/random.h"

namespace weft::python {
namespace {

nb::object pickling_function(const char* name) {
  return nb::module_::import_("weft._pickling").attr(name);
}

/// Has pickle call `reducer(object, protocol)` for each object of `type`.
void pickle_with(nb::handle type, const char* reducer) {
  nb::cpp_function_def(
      [reducer](nb::handle self, int protocol) {
        return pickling_function(reducer)(self, protocol);
      },
      nb::scope(type), nb::name("__reduce_ex__"), nb::is_method(), nb::arg("protocol"),
      nb::sig(
          "def __reduce_ex__(self, protocol: typing.SupportsIndex, /) -> tuple[typing.Any, ...]"));
}

/// Nothing changes a model, so it is its own copy.
void share_in_copies(nb::handle type) {
  nb::cpp_function_def([](nb::object self) { return self; }, nb::scope(type), nb::name("__copy__"),
                       nb::is_method());
  nb::cpp_function_def([](nb::object self, nb::handle /*memo*/) { return self; }, nb::scope(type),
                       nb::name("__deepcopy__"), nb::is_method(), nb::arg("memo"));
}

nb::bytes raw_bytes(const Array& array) {
  require_no_gradient("pickle", array);
  const PendingRead read = without_gil([=] { return array.read_async(); });
  const auto bytes = without_gil([&] { return read.bytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

nb::object with_origin(nb::object model, const FileLog& log, const nb::dict& options) {
  nb::dict files;
  for (const auto& [name, path] : log.files()) {
    const std::string text = path.string();
    files[name.c_str()] = nb::bytes(text.data(), text.size());
  }
  model.attr("_origin") = pickling_function("Origin")(files, options);
  return model;
}

void bind_pickling(nb::module_& module, nb::module_& internal) {
  pickle_with(module.attr("Array"), "reduce_array");
  pickle_with(module.attr("Device"), "reduce_device");
  pickle_with(module.attr("Variable"), "reduce_variable");
  pickle_with(nb::type<random::Key>(), "reduce_key");
  for (const char* name : {"Classifier", "Embedder", "LanguageModel", "Tokenizer"}) {
    pickle_with(module.attr(name), "reduce_model");
    share_in_copies(module.attr(name));
  }
  internal.def("raw_bytes", raw_bytes, "array"_a, "The elements as they are stored, row-major.");
  internal.def("from_raw_bytes", from_buffer, "data"_a, "shape"_a, "dtype"_a, "device"_a,
               "The reverse, from any contiguous buffer.");
  internal.def(
      "key_bits", [](random::Key key) { return key.bits; }, "key"_a, "The seed that gives `key`.");
}

}  // namespace weft::python
