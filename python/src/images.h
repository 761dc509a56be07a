#pragma once

#include "binding.h"
#include "weft/image.h"

namespace weft::python {

/// Whether the object is a `weft.Image`, a file's bytes, a PIL image or an array of pixels.
bool holds_image(nb::handle object);

/// Any of those, or a path.
Image to_image(nb::handle object);

}  // namespace weft::python
