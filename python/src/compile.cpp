// What `weft.compile` needs from C++. Its keys and guards are in weft/_compile.py.

#include "weft/compile.h"

#include <algorithm>
#include <unordered_set>

#include "binding.h"
#include "core/format.h"
#include "live_array.h"

namespace weft::python {
namespace {

/// A Python array that a traced function read but did not make, with the value that it had then.
struct Capture {
  nb::object object;
  Array value;

  Array& current() const { return *nb::inst_ptr<Array>(object); }
  bool changed() const { return !current().is(value); }
};

void let_go(const std::vector<nb::object>& live_arrays) {
  for (const nb::object& each : live_arrays) nb::inst_ptr<LiveArray>(each)->let_go();
}

/// Collects the captures of this thread while it lives.
class Recorder {
 public:
  Recorder() : outer_(std::exchange(active, this)) {}
  ~Recorder() { active = outer_; }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // An address is reused only by a later array, which was also made here.
  void note_made(nb::handle array) { known_.insert(array.ptr()); }
  void note_read(nb::handle array) {
    if (!known_.insert(array.ptr()).second || !nb::inst_ready(array)) return;
    captures.push_back({nb::borrow(array), *nb::inst_ptr<Array>(array)});
  }

  /// Undoes assignments to captured arrays, which would otherwise hold values of the trace.
  bool undo_assignments() {
    bool found = false;
    for (const Capture& capture : captures) {
      found |= capture.changed();
      capture.current() = capture.value;
    }
    return found;
  }

  static inline thread_local Recorder* active = nullptr;
  std::vector<Capture> captures;
  std::vector<nb::object> updated;  ///< Live arrays whose variables are updated in place.

 private:
  Recorder* outer_;
  std::unordered_set<PyObject*> known_;
};

/// One trace of a Python function. The function comes with each call and is not kept, so that a
/// cycle through it stays visible to the garbage collector.
class Trace {
 public:
  Trace() : compiled_([this](std::span<const Array> arguments) { return record(arguments); }) {}
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  std::vector<Array> run(nb::handle function, const std::vector<Array>& arguments) {
    struct Restore {
      nb::handle outer;
      ~Restore() { running = outer; }
    } const restore{std::exchange(running, function)};
    let_go(updated_);
    return without_gil([&] { return compiled_(arguments); });
  }

  bool is_stale() const { return std::ranges::any_of(captures_, &Capture::changed); }

 private:
  std::vector<Array> record(std::span<const Array> arguments) {
    const WithGil held;
    Recorder recorder;
    std::vector<Array> results;
    try {
      results =
          nb::cast<std::vector<Array>>(running(std::vector(arguments.begin(), arguments.end())));
    } catch (...) {
      recorder.undo_assignments();
      throw;
    }
    if (recorder.undo_assignments()) {
      fail<ValueError>(
          "compile: the function assigns to an array that is not one of its arguments. Pass that "
          "array as an argument, or keep it in a weft.Variable.");
    }
    // C++ keeps a trace for each mode of a module, and the arrays of all of them count.
    for (Capture& capture : recorder.captures) {
      const auto same = [&](const Capture& known) { return known.object.is(capture.object); };
      if (std::ranges::none_of(captures_, same)) captures_.push_back(std::move(capture));
    }
    updated_ = std::move(recorder.updated);
    return results;
  }

  static inline thread_local nb::handle running;
  CompiledFunction compiled_;
  std::vector<Capture> captures_;
  std::vector<nb::object> updated_;
};

void prepare_update(const std::vector<nb::object>& arrays) {
  for (const nb::object& each : arrays) {
    if (!nb::isinstance<LiveArray>(each)) fail<TypeError>("prepare_update: it takes parameters.");
    if (Recorder::active != nullptr) Recorder::active->updated.push_back(each);
  }
  let_go(arrays);
}

nb::bytes signature(const std::vector<Array>& arrays) {
  std::string text;
  for (const Array& array : arrays) {
    text.append(to_string(array.shape())).append(to_string(array.dtype()));
    text.append(array.device().id());
  }
  return nb::bytes(text.data(), text.size());
}

void bind_variable(nb::module_& module) {
  nb::class_<Variable>(module, "Variable",
                       "A place that holds an array. A compiled function reads and writes it anew "
                       "in every call, and is not traced again when it changes.")
      .def(nb::init<Array>(), "value"_a)
      .def_prop_rw(
          "value", [](const Variable& self) { return self.get(); },
          [](const Variable& self, const Array& value) { self.set(value); },
          "The array. `v.value += 1` assigns to the variable, but `v.value[0] = 1` raises: "
          "it would change only a copy.");
}

}  // namespace

void note_array_read(nb::handle array) noexcept {
  if (Recorder::active != nullptr) Recorder::active->note_read(array);
}

void note_array_made(nb::handle array) noexcept {
  if (Recorder::active != nullptr) Recorder::active->note_made(array);
}

void bind_compile(nb::module_& module, nb::module_& internal) {
  bind_variable(module);
  nb::class_<Trace>(internal, "Trace", "The plan of a function from arrays to arrays.")
      .def(nb::init<>())
      .def("run", &Trace::run, "function"_a, "arguments"_a,
           "Queues the plan. It calls `function` only if it has to trace it.")
      .def("is_stale", &Trace::is_stale, "Whether a captured array has been assigned to since.");
  internal.def("signature", signature, "arrays"_a, "Their shapes, types and devices, as a key.");
  internal.def("prepare_update", prepare_update, "parameters"_a,
               "They let go of the values last read through them: now, and before each run of the "
               "function that is being traced.");
  internal.def("is_tracing", is_tracing, "Whether this thread is tracing a function.");
  internal.def(
      "same_value", [](const Array& a, const Array& b) { return a.is(b); }, "a"_a, "b"_a,
      "Whether one is a copy of the other that has not been assigned to.");
  internal.def(
      "alias", [](const Array& array) { return array; }, "array"_a,
      "Another object with the same value.");
  internal.def(
      "rebind", [](Array& target, const Array& value) { target = value; }, "target"_a, "value"_a,
      "Gives `target` another value.");
}

}  // namespace weft::python
