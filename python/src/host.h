#pragma once

// Between arrays and Python's own memory.

#include "binding.h"

namespace weft::python {

/// A new NumPy array. NumPy has no bf16, so that comes as the f32 of the same value.
nb::object to_numpy(const Array& array);

/// An array of the bytes of any contiguous Python object.
Array from_buffer(nb::handle data, const Shape& shape, DType dtype, const Device& device);

/// The value of an array of one element, as a bool, an int or a float.
nb::object to_number(const char* operation, const Array& array);

}  // namespace weft::python
