// The values of the kernel language, with Python's operators, and its scalar functions.

#include "kernel_values.h"

#include "core/format.h"
#include "custom/front_end.h"

namespace weft::python {
namespace {

using kernel::Arg;
using kernel::Expr;
using kernel::Var;

struct KernelOperator {
  const char* method;
  const char* function;
};

constexpr KernelOperator kernel_arithmetic[] = {
    {"add", "add"},
    {"sub", "subtract"},
    {"mul", "multiply"},
    {"truediv", "divide"},
    {"floordiv", "floor_divide"},
    {"mod", "remainder"},
    {"pow", "pow"},
    {"and", "bitwise_and"},
    {"or", "bitwise_or"},
    {"xor", "bitwise_xor"},
    {"lshift", "bitwise_left_shift"},
    {"rshift", "bitwise_right_shift"},
};
constexpr KernelOperator kernel_comparisons[] = {
    {"__eq__", "equal"},      {"__ne__", "not_equal"}, {"__lt__", "less"},
    {"__le__", "less_equal"}, {"__gt__", "greater"},   {"__ge__", "greater_equal"},
};
constexpr KernelOperator kernel_unary_operators[] = {
    {"__neg__", "negative"}, {"__abs__", "abs"}, {"__invert__", "bitwise_invert"}};

/// What Python asks of a number, and only the device can answer, with the way out.
constexpr KernelOperator host_conversions[] = {
    {"__bool__",
     "Python cannot branch on a value of the device here, because this code was not rewritten: "
     "its source is not at hand (as in `python -c` and the plain REPL), or it is a library, a "
     "generator, an `assert`, a `match` or a comprehension's `if`. Use "
     "`with weft.lang.when(condition):`, weft.lang.where, `&` and `|`, or define the function in a "
     "file."},
    {"__iter__", "this is one number, and no sequence. To count up to it, use `range`."},
    {"__index__",
     "Python needs a number here, and this value is known only on the device. To index by it, keep "
     "the items in weft.lang.local or pass them as an array; to unroll a long loop, use "
     "weft.lang.unrolled; to loop up to it in a function without source, use weft.lang.loop."},
    {"__float__",
     "Python needs a number here, and this value is known only on the device. Use the functions of "
     "weft.lang, such as sqrt and cast."},
};

template <class Number>
Arg on_this_line(const Number& number) {
  return {number, calling_line()};
}

template <class Number>
void bind_number(nb::class_<Number>& type) {
  for (const KernelOperator each : kernel_arithmetic) {
    const auto apply = [each](const Number& a, const Arg& b) {
      return kernel::detail::call(each.function, {on_this_line(a), b});
    };
    const auto reflected = [each](const Number& b, const Arg& a) {
      return kernel::detail::call(each.function, {a, on_this_line(b)});
    };
    type.def(weft::format("__{}__", each.method).c_str(), apply, nb::is_operator());
    type.def(weft::format("__r{}__", each.method).c_str(), reflected, nb::is_operator());
  }
  for (const KernelOperator each : kernel_comparisons) {
    const auto compare = [each](const Number& a, nb::handle b) {
      return kernel::detail::call(each.function,
                                  {on_this_line(a), kernel_operand("an operand", b)});
    };
    type.def(each.method, compare, nb::arg().none());
  }
  for (const KernelOperator each : kernel_unary_operators) {
    type.def(each.method, [each](const Number& x) {
      return kernel::detail::call(each.function, {on_this_line(x)});
    });
  }
  for (const KernelOperator each : host_conversions) {
    type.def(each.method, [each](const Number&) { refuse_in_kernel(each.function); });
  }
  for (const char* method : {"__getitem__", "__setitem__"}) {
    type.def(method, [](const Number&, const nb::args&) {
      refuse_in_kernel("this is one number, and has no elements. Write x[i, j], not x[i][j].");
    });
  }
  type.def("__pos__", [](const Number& x) { return Expr(*on_this_line(x).expr()); });
  type.def_prop_ro("dtype", &Number::dtype);
  type.def(
      "astype", [](const Number& x, DType dtype) { return kernel::cast(on_this_line(x), dtype); },
      "dtype"_a, "The value as another type. Floats saturate as integers.");
  type.def("__format__", [](const Number& x, const nb::str& format) {
    const nb::object stand_in = nb::module_::import_("weft._kernel.printing").attr("stand_in");
    return nb::str(stand_in(Expr(*on_this_line(x).expr()), format));
  });
  type.def("__str__", [](nb::handle x) { return nb::str(x.attr("__format__")("")); });
  type.def("__repr__",
           [](const Number& x) { return weft::format("<traced {}>", to_string(x.dtype())); });
  type.attr("__hash__") = nb::none();
  type.attr("__array_ufunc__") = nb::none();  // A NumPy scalar on the left defers to us.
}

void bind_kernel_variable(nb::class_<Var>& variable) {
  variable.def(
      "__init__",
      [](Var* self, const Arg& initial, std::optional<DType> dtype) {
        new (self) Var(dtype ? Var(*dtype, initial) : Var(initial));
      },
      "initial"_a, "dtype"_a = nb::none(),
      "By default of the value's type; a Python number gives bool, int32 or float32.");
  variable.def_prop_rw(
      "value", [](const Var& self) { return self.get(calling_line()); },
      [](const Var& self, const Arg& value) { self.set(value); }, "What it holds at this point.");
  for (const KernelOperator each : kernel_arithmetic) {
    const auto update = [each](Var& self, const Arg& x) -> Var& {
      self.set(on_this_line(kernel::detail::call(each.function, {on_this_line(self), x})));
      return self;
    };
    variable.def(weft::format("__i{}__", each.method).c_str(), update, nb::rv_policy::none);
  }
}

void bind_scalar_functions(nb::module_& lang) {
  for (const auto& [function, count] : kernel::functions()) {
    const std::string name(function);
    const std::string doc = weft::format("`{}` of one thread's values.", name);
    const auto apply = [name]<class... Args>(const Args&... x) {
      return kernel::detail::call(name, {x...});
    };
    if (count == 1) {
      lang.def(name.c_str(), [apply](const Arg& x) { return apply(x); }, doc.c_str());
    } else if (count == 2) {
      lang.def(
          name.c_str(), [apply](const Arg& a, const Arg& b) { return apply(a, b); }, doc.c_str());
    } else {
      const auto of_three = [apply](const Arg& a, const Arg& b, const Arg& c) {
        return apply(a, b, c);
      };
      lang.def(name.c_str(), of_three, doc.c_str());
    }
  }
  lang.def("cast", kernel::cast, "x"_a, "dtype"_a,
           "As `astype`: floats saturate as integers, and 16-bit floats round.");
  lang.def("bitcast", kernel::bitcast, "x"_a, "dtype"_a,
           "The same bits as another type of the same size, which is 4 or 8 bytes.");
}

bool is_language_frame(nb::handle frame) {
  const nb::object name = frame.attr("f_globals").attr("get")("__name__");
  return nb::isinstance<nb::str>(name) &&
         std::string_view(nb::borrow<nb::str>(name).c_str()).starts_with("weft._kernel.");
}

}  // namespace

kernel::Place calling_line() {
  auto frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame && !frame.is_none() && is_language_frame(frame)) frame = frame.attr("f_back");
  if (!frame || frame.is_none()) return {"<unknown>", 0};
  const nb::bytes file(
      frame.attr("f_code").attr("co_filename").attr("encode")("utf-8", "backslashreplace"));
  const nb::object line = frame.attr("f_lineno");
  return {file.c_str(), line.is_none() ? 0 : nb::cast<uint32_t>(line)};
}

void refuse_in_kernel(std::string_view problem) {
  nb::module_::import_("weft._kernel.session").attr("refuse")(std::string(problem));
  fail<TypeError>("{}", problem);
}

std::optional<Arg> as_kernel_operand(nb::handle object) {
  if (nb::isinstance<Expr>(object)) return on_this_line(nb::cast<const Expr&>(object));
  if (nb::isinstance<Var>(object)) return on_this_line(nb::cast<const Var&>(object));
  if (const auto number = as_scalar(object)) return on_this_line(*number);
  return std::nullopt;
}

Arg kernel_operand(std::string_view what, nb::handle object) {
  if (const auto operand = as_kernel_operand(object)) return *operand;
  refuse_in_kernel(
      weft::format("{} must be one number or value, not a {}.", what, python::type_name(object)));
}

void bind_kernel_values(nb::module_& lang) {
  nb::class_<Expr> value(
      lang, "Value", nb::is_generic(),
      "One number in each thread. As an annotation, `Value` or `Value[dtype]` takes a number, or "
      "an array of one element, that reaches the kernel at run time.");
  nb::class_<Var> variable(lang, "Var",
                           "A thread's own mutable number, for functions without source. Assign to "
                           "its `value`, or use `+=` and the like.");
  bind_number(value);
  bind_number(variable);
  bind_kernel_variable(variable);
  bind_scalar_functions(lang);
}

}  // namespace weft::python
