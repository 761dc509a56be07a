#include "live_array.h"

#include "weft/error.h"

namespace weft::python {

bool synchronize_if_live(nb::handle array) noexcept {
  static const nb::handle plain = nb::type<Array>();
  if (array.type().is(plain) || !nb::isinstance<LiveArray>(array)) return false;
  LiveArray& live = *nb::inst_ptr<LiveArray>(array);
  try {
    live.synchronize();
  } catch (const DeviceError&) {
    // A signal handler interrupted the call that updates the variable. Until that ends there is no
    // value, and using the array raises.
    live.Array::operator=(Array());
  }
  return true;
}

void bind_live_arrays(nb::module_& module) {
  nb::class_<LiveArray, Array>(module, "LiveArray", "An array that reads and writes a variable.")
      .def(nb::init<Variable>(), "variable"_a)
      .def_prop_ro(
          "variable", [](const LiveArray& self) { return self.variable; },
          "The place that holds its value.");
  nb::class_<Excerpt, Array>(module, "Excerpt", "A part of a live array.")
      .def(
          "__init__",
          [](nb::pointer_and_handle<Excerpt> self, const Array& values) {
            new (self.p) Excerpt{values};
            note_array_made(self.h);
          },
          "values"_a);
}

}  // namespace weft::python
