// Running, explaining, profiling and tuning work.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>

#include "binding.h"
#include "core/format.h"
#include "loading.h"
#include "weft/profile.h"
#include "weft/tune.h"

namespace weft::python {
namespace {

constexpr int max_nesting = 256;

void collect(const char* operation, nb::handle tree, std::vector<Array>& arrays, bool strict,
             int depth = 0) {
  if (depth > max_nesting) fail<ValueError>("{}: a container holds itself.", operation);
  if (nb::isinstance<Array>(tree)) {
    arrays.push_back(nb::cast<Array>(tree));
  } else if (nb::isinstance<nb::dict>(tree)) {
    collect(operation, nb::borrow<nb::dict>(tree).values(), arrays, strict, depth + 1);
  } else if (nb::isinstance<nb::iterable>(tree) && !nb::isinstance<nb::str>(tree) &&
             !nb::hasattr(tree, "__array__")) {
    for (const nb::handle item : tree) collect(operation, item, arrays, strict, depth + 1);
  } else if (strict && !tree.is_none() && !nb::isinstance<nb::str>(tree) &&
             PyNumber_Check(tree.ptr()) == 0) {
    fail<TypeError>("{}: a {} is not an array. Pass arrays, or lists, tuples and dicts of them.",
                    operation, python::type_name(tree));
  }
}

/// Unless `strict`, other objects are passed over.
std::vector<Array> arrays_in_tree(const char* operation, nb::handle tree, bool strict = true) {
  std::vector<Array> arrays;
  collect(operation, tree, arrays, strict);
  return arrays;
}

void bind_explain(nb::module_& module) {
  const auto text = [](const Explanation& plan) { return plan.text; };
  nb::class_<Explanation>(module, "Explanation",
                          "What evaluating some arrays would do. It prints as the plan.")
      .def_ro("dispatches", &Explanation::dispatches, "The number of kernels that would run.")
      .def_ro("barriers", &Explanation::barriers, "The number of barriers between them.")
      .def_ro("temporary_bytes", &Explanation::temporary_bytes, "Memory for values on the way.")
      .def_ro("text", &Explanation::text, "Each dispatch, and what was fused into it.")
      .def_ro("code", &Explanation::code, "The listing of each kernel.")
      .def("__str__", text)
      .def("__repr__", text);

  module.def(
      "explain", [](const nb::args& trees) { return explain(arrays_in_tree("explain", trees)); },
      nb::sig("def explain(*arrays: object) -> weft._core.Explanation"),
      "Plans the arrays together, and runs nothing.");
}

void bind_profile(nb::module_& module) {
  nb::class_<KernelProfile>(module, "KernelProfile", "The totals of one kernel at one shape.")
      .def_ro("device", &KernelProfile::device, "The id of the device that ran it.")
      .def_ro("kernel", &KernelProfile::kernel, "Its name.")
      .def_ro("shape", &KernelProfile::shape, "The sizes that it ran on.")
      .def_ro("calls", &KernelProfile::calls, "How often it ran.")
      .def_ro("seconds", &KernelProfile::seconds, "Its time on the device.")
      .def_ro("bytes", &KernelProfile::bytes, "The bytes that it read and wrote.");

  nb::class_<Profile>(module, "Profile",
                      "Times every kernel, until `stop` or the end of its `with` block. Meanwhile "
                      "kernels run one at a time, and each evaluation waits.")
      .def(nb::init<>())
      .def("stop", &Profile::stop, "Stops recording.")
      .def("kernels", &Profile::kernels, "The kernels that ran, the most time first.")
      .def("write_trace", &Profile::write_trace, "path"_a,
           "Writes Chrome's JSON trace format, which Perfetto opens.")
      .def("__str__", &Profile::table)
      .def(
          "__enter__", [](Profile& self) { return &self; }, nb::rv_policy::reference)
      .def(
          "__exit__", [](Profile& self, const nb::args& /*error*/) { self.stop(); },
          nb::sig("def __exit__(self, *error: object) -> None"));
}

std::vector<TunedProblem> tune_workload(const nb::callable& workload, const Device& device,
                                        nb::handle on_progress) {
  const auto run = [&workload] {
    const WithGil held;
    eval(arrays_in_tree("tune", workload(), false));
  };
  return without_gil(
      [&, report = count_callback(on_progress)] { return tune(device, run, report); });
}

void bind_tune(nb::module_& module) {
  nb::class_<TunedProblem>(module, "TunedProblem", "The candidate kernels for one class of work.")
      .def_ro("problem", &TunedProblem::problem, "Such as f16 matmuls of about one size.")
      .def_ro("usual", &TunedProblem::usual, "What the device's properties alone would pick.")
      .def_ro("winner", &TunedProblem::winner, "`usual`, unless another is clearly faster.")
      .def_ro("seconds", &TunedProblem::seconds, "Each candidate's time in one run of the work.")
      .def("__repr__", [](const TunedProblem& self) {
        return weft::format("<TunedProblem {}: {}>", self.problem, self.winner);
      });

  module.def(
      "tune", tune_workload, "workload"_a, nb::kw_only(), "device"_a = nb::none(),
      "on_progress"_a = nb::none(),
      nb::sig("def tune(workload: collections.abc.Callable[[], object], *, device: "
              "weft._core.Device | str | None = None, on_progress: collections.abc.Callable[[int, "
              "int], object] | None = None) -> list[weft._core.TunedProblem]"),
      "Calls `workload` many times, with each candidate kernel for its work on `device`, and "
      "stores the winners for this process and later ones.\n\n"
      "It must do the same every time. Arrays that it returns are evaluated. "
      "`on_progress(done, total)` counts candidates. After an exception or Ctrl-C, nothing is "
      "stored.");
}

}  // namespace

void bind_evaluation(nb::module_& module) {
  module.def(
      "eval", [](const nb::args& trees) { eval(arrays_in_tree("eval", trees)); },
      nb::sig("def eval(*arrays: object) -> None"),
      "Plans the arrays together and queues the work. Lists, tuples and dicts are searched for "
      "arrays.\n\n"
      "It does not wait for a GPU: reading a value does, and so does `Device.synchronize`.");
  bind_explain(module);
  bind_profile(module);
  bind_tune(module);
}

}  // namespace weft::python
