#pragma once

#include "binding.h"
#include "core/file_log.h"

namespace weft::python {

/// Gives `model`, which now knows the files and the options that it was loaded from. Its class
/// needs `nb::dynamic_attr`.
nb::object with_origin(nb::object model, const FileLog& log, const nb::dict& options = {});

}  // namespace weft::python
