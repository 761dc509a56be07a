// The C++ side of `weft.registry` and of pipelines. The classes are in weft/_operation.py and
// weft/_pipeline.py.

#include <algorithm>

#include "binding.h"
#include "core/format.h"
#include "weft/future.h"

namespace weft::python {
namespace {

using registry::NamedValues;
using registry::Object;
using registry::Operation;
using registry::Ref;
using registry::Values;
using Dynamic = registry::Value;
using AnyTuple = nb::typed<nb::tuple, nb::any, nb::ellipsis>;
using AnyDict = nb::typed<nb::dict, nb::str, nb::any>;

Object held_object(nb::handle object, std::string text = {}) {
  const auto release = [](void* pointer) {
    const WithGil held;
    Py_DECREF(static_cast<PyObject*>(pointer));
  };
  return {std::shared_ptr<void>(object.inc_ref().ptr(), release), std::move(text)};
}

nb::handle object_in(const Object& object) {
  return object.handle ? static_cast<PyObject*>(object.handle.get()) : Py_None;
}

/// Makes values of Python's objects. For a Python function, all that has no arrays in it stays the
/// object that it is.
class ValueMaker {
 public:
  explicit ValueMaker(bool for_python) : for_python_(for_python) {}

  Dynamic make(nb::handle object, int depth = 0) {
    if (depth > max_depth) fail<ValueError>("the arguments are nested too deeply.");
    if (object.is_none()) return {};
    if (nb::isinstance<Array>(object)) return counted(nb::cast<Array>(object));
    if (nb::isinstance<Ref>(object)) return counted(nb::cast<Ref>(object));
    if (PyUnicode_CheckExact(object.ptr())) return nb::cast<std::string>(object);
    const size_t arrays_before = arrays_;
    if (const auto container = as_container(object, depth)) {
      if (!for_python_ || arrays_ > arrays_before) return *container;
    } else if (const auto plain = as_plain(object)) {
      return *plain;
    }
    const nb::object text = nb::module_::import_("reprlib").attr("repr")(object);
    return held_object(object, nb::cast<std::string>(text));
  }

  Values list(nb::handle items, int depth = 0) {
    Values values;
    for (const nb::handle item : items) values.push_back(make(item, depth + 1));
    return values;
  }

  NamedValues dict(const nb::dict& items, int depth = 0) {
    NamedValues values;
    for (const auto [name, item] : items) {
      values.emplace_back(nb::cast<std::string>(name), make(item, depth + 1));
    }
    return values;
  }

 private:
  static constexpr int max_depth = 64;

  Dynamic counted(Dynamic value) {
    ++arrays_;
    return value;
  }

  std::optional<Dynamic> as_container(nb::handle object, int depth) {
    if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object) ||
        PyRange_Check(object.ptr())) {
      return list(object, depth);
    }
    if (!nb::isinstance<nb::dict>(object)) return std::nullopt;
    for (const nb::handle key : object) {
      if (!nb::isinstance<nb::str>(key)) return std::nullopt;
    }
    return dict(nb::borrow<nb::dict>(object), depth);
  }

  std::optional<Dynamic> as_plain(nb::handle object) const {
    const bool is_number = PyBool_Check(object.ptr()) || PyLong_CheckExact(object.ptr()) ||
                           PyFloat_CheckExact(object.ptr());
    if (for_python_ && !is_number) return std::nullopt;
    if (const auto number = as_scalar(object)) {
      return std::visit([](auto held) { return Dynamic(held); }, number->value());
    }
    if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
    if (nb::isinstance<random::Key>(object)) return nb::cast<random::Key>(object);
    if (const auto dtype = as_dtype(object)) return *dtype;
    if (const auto device = as_device(object)) return *device;
    return std::nullopt;
  }

  bool for_python_;
  size_t arrays_ = 0;
};

nb::object from_value(const Dynamic& value) {
  return std::visit(
      []<class T>(const T& held) -> nb::object {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return nb::none();
        } else if constexpr (std::is_same_v<T, Object>) {
          return nb::borrow(object_in(held));
        } else if constexpr (std::is_same_v<T, Values>) {
          nb::list items;
          for (const Dynamic& item : held) items.append(from_value(item));
          return nb::tuple(items);
        } else if constexpr (std::is_same_v<T, NamedValues>) {
          nb::dict items;
          for (const auto& [name, item] : held) items[name.c_str()] = from_value(item);
          return items;
        } else {
          return nb::cast(held);
        }
      },
      value.variant());
}

/// `parameters` holds (name, number of its role, and any default) for each. `function` gets a
/// tuple with a value for each.
Operation python_operation(const nb::typed<nb::list, AnyTuple>& parameters, nb::handle function) {
  registry::Signature signature;
  for (const nb::handle row : parameters) {
    registry::Parameter& parameter = signature.parameters.emplace_back();
    parameter.name = nb::cast<std::string>(row[0]);
    parameter.role = static_cast<registry::Parameter::Role>(nb::cast<int>(row[1]));
    if (nb::len(row) > 2) parameter.default_value = ValueMaker(true).make(row[2]);
  }
  return {std::move(signature), [callable = held_object(function)](Values& arguments) {
            const WithGil held;
            return ValueMaker(true).make(object_in(callable)(from_value(arguments)));
          }};
}

ValueMaker maker_for(const Operation& operation) {
  const auto is_untyped = [](const registry::Parameter& each) { return each.kinds.empty(); };
  return ValueMaker(std::ranges::all_of(operation.signature().parameters, is_untyped));
}

using MaybeDevice = const std::optional<Device>&;

/// Calls `function(positional, named)` without the GIL.
template <class Function>
auto with_values(ValueMaker maker, const AnyTuple& args, const AnyDict& kwargs,
                 const Function& function) {
  const Values positional = maker.list(args);
  const NamedValues named = maker.dict(kwargs);
  return without_gil([&] { return function(positional, named); });
}

nb::any as_any(const Dynamic& value) { return nb::borrow<nb::any>(from_value(value)); }

void bind_operations(nb::module_& module) {
  nb::class_<Ref>(module, "Ref", "In a step's arguments: an input, or a result that was kept.")
      .def(
          "__init__", [](Ref* self, const std::string& name) { new (self) Ref{name}; }, "name"_a)
      .def("__repr__", [](const Ref& self) { return registry::to_string(self); })
      .def("__reduce__", [](nb::handle_t<Ref> self) {
        return AnyTuple(nb::make_tuple(self.type(), nb::make_tuple(nb::cast<Ref>(self).name)));
      });

  using Self = const Operation&;
  nb::class_<Operation>(module, "Operation")
      .def_static("of_python", python_operation)
      .def("labelled", [](Self self, const std::string& name,
                          nb::handle origin) { return self.labelled(name, held_object(origin)); })
      .def_prop_ro("name", &Operation::name)
      .def_prop_ro("path", &Operation::path)
      .def_prop_ro("origin", [](Self self) { return as_any(self.origin()); })
      .def_prop_ro("signature", [](Self self) { return registry::to_string(self.signature()); })
      .def_prop_ro("fields", [](Self self) { return self.signature().fields; })
      .def(
          "call",
          [](Self self, const AnyTuple& args, const AnyDict& kwargs, MaybeDevice device) {
            return as_any(with_values(maker_for(self), args, kwargs, [&](auto& list, auto& named) {
              return self(list, named, device);
            }));
          },
          "args"_a, "kwargs"_a, "device"_a.none());

  using Name = const std::string&;
  module.def("names", registry::names);
  module.def("get", [](Name name) { return registry::get(name); });
  module.def("builtin", [](Name name) { return registry::builtin(name); });
  module.def("contains", [](Name name) { return registry::contains(name); });
  module.def("add", [](Name name, Self operation) { registry::add(name, operation); });
  module.def("replace", [](Name name, Self operation) { registry::replace(name, operation); });
  module.def("remove", [](Name name) { registry::remove(name); });
  module.def("restore", [](Name name) { registry::restore(name); });
}

void bind_pipelines(nb::module_& module) {
  using Self = const Pipeline&;
  nb::class_<Pipeline>(module, "Pipeline")
      .def(
          "call",
          [](Self self, const AnyTuple& args, const AnyDict& kwargs, MaybeDevice device) {
            return as_any(
                with_values(ValueMaker(false), args, kwargs,
                            [&](auto& list, auto& named) { return self(list, named, device); }));
          },
          "args"_a, "kwargs"_a, "device"_a.none())
      .def(
          "explain",
          [](Self self, const AnyTuple& args, const AnyDict& kwargs, MaybeDevice device) {
            return with_values(ValueMaker(false), args, kwargs, [&](auto& list, auto& named) {
              return self.explain(list, named, device);
            });
          },
          "args"_a, "kwargs"_a, "device"_a.none())
      .def("operation", &Pipeline::operation)
      .def("text", [](Self self) { return to_string(self); });

  // Each call gives a new builder, so that threads never change one together.
  using Builder = PipelineBuilder;
  using Name = const std::string&;
  nb::class_<Builder>(module, "Builder")
      .def(nb::init<MaybeDevice>(), "device"_a.none())
      .def(
          "input",
          [](Builder self, Name name, const std::optional<Shape>& shape, std::optional<DType> dtype)
              -> Builder { return self.input(name, shape, dtype.value_or(f32)); },
          "name"_a, "shape"_a.none(), "dtype"_a.none())
      .def("step",
           [](Builder self, const Operation& step, const AnyTuple& args, const AnyDict& kwargs) {
             return with_values(maker_for(step), args, kwargs, [&](auto& list, auto& named) {
               return self.step(step, list, named);
             });
           })
      .def("pick",
           [](Builder self, nb::handle which) -> Builder {
             return self.pick(ValueMaker(false).make(which));
           })
      .def("keep", [](Builder self, Name name) -> Builder { return self.keep(name); })
      .def("resume", [](Builder self, Name name) -> Builder { return self.resume(name); })
      .def("last_arguments", [](const Builder& self) { return as_any(self.last_arguments()); })
      .def("build", &Builder::build);
}

}  // namespace

void bind_registry(nb::module_& module) {
  nb::module_ named = module.def_submodule("named");
  bind_operations(named);
  bind_pipelines(named);
  module.def(
      "default_timeout", [] { return default_timeout().count(); },
      "The seconds that an asynchronous call may take if it names no timeout: 30 at first.");
  module.def(
      "set_default_timeout", [](double seconds) { set_default_timeout(Timeout(seconds)); },
      "seconds"_a, "Sets `default_timeout` for the process. `math.inf` is no limit.");
}

}  // namespace weft::python
