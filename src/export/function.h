#pragma once

#include "export/program.h"

namespace weft {
namespace exported {

/// A checked program, with its weights on a device.
struct Loaded {
  std::string text;  ///< What `program` was read from.
  Program program;
  std::vector<Array> weights;
  Device device;
};

struct Access {
  static ExportedFunction make_function(Loaded loaded);
};

}  // namespace exported

struct ExportedFunction::State {
  std::shared_ptr<const exported::Loaded> loaded;
  std::vector<ExportSignature> signatures;
  std::vector<CompiledFunction> compiled;  ///< One for each signature.
};

}  // namespace weft
