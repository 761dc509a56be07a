#pragma once

#include "weft/error.h"

namespace weft {

/// The `IoError` that Python raises as `FileNotFoundError`.
class MissingFile : public IoError {
 public:
  using IoError::IoError;
};

}  // namespace weft
