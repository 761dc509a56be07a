// Weft's exceptions, as those that a NumPy user expects.

#include <cstring>

#include "binding.h"
#include "core/missing_file.h"
#include "weft/error.h"

namespace weft::python {
namespace {

nb::handle device_error;
nb::handle integer_overflow;

nb::handle add_exception(nb::module_& module, const std::string& name, nb::handle bases,
                         const char* doc) {
  const std::string full_name = "weft._core." + name;
  const nb::handle type = PyErr_NewExceptionWithDoc(full_name.c_str(), doc, bases.ptr(), nullptr);
  if (!type) throw nb::python_error();
  module.attr(name.c_str()) = type;
  return type;
}

/// A kernel's error may be raised by a later read, where no traceback shows the kernel's line.
nb::object with_kernel_source(const nb::object& message) {
  const std::string_view text = nb::borrow<nb::str>(message).c_str();
  if (!text.starts_with("kernel ") && !text.starts_with("map: ")) return message;
  return nb::module_::import_("weft._kernel.session").attr("with_source")(message);
}

/// A message may quote a file name that is not UTF-8.
void raise_as(nb::handle type, const Error& error) {
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
      error.what(), static_cast<Py_ssize_t>(std::strlen(error.what())), "backslashreplace"));
  if (message) PyErr_SetObject(type.ptr(), with_kernel_source(message).ptr());
}

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const AxisError& error) {
    raise_as(nb::module_::import_("numpy.exceptions").attr("AxisError"), error);
  } catch (const OverflowError& error) {
    raise_as(integer_overflow, error);
  } catch (const ValueError& error) {
    raise_as(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    raise_as(PyExc_TypeError, error);
  } catch (const IndexError& error) {
    raise_as(PyExc_IndexError, error);
  } catch (const MemoryError& error) {
    raise_as(PyExc_MemoryError, error);
  } catch (const TimeoutError& error) {
    raise_as(PyExc_TimeoutError, error);
  } catch (const MissingFile& error) {
    raise_as(PyExc_FileNotFoundError, error);
  } catch (const IoError& error) {
    raise_as(PyExc_OSError, error);
  } catch (const DeviceError& error) {
    raise_as(device_error, error);
  } catch (const Error& error) {
    raise_as(PyExc_RuntimeError, error);
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  device_error =
      add_exception(module, "DeviceError", PyExc_RuntimeError,
                    "A device that is unknown, cannot be opened, refuses a kernel or was lost.");
  integer_overflow =
      add_exception(module, "IntegerOverflowError",
                    nb::make_tuple(nb::handle(PyExc_OverflowError), nb::handle(PyExc_ValueError)),
                    "A Python integer that the element type cannot hold.");
  nb::register_exception_translator(translate);
}

}  // namespace weft::python
