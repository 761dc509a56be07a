#pragma once

// What the commands that run a model share.

#include <string_view>

#include "cli/commands.h"
#include "cli/progress.h"
#include "weft/loading.h"

namespace weft::cli {

/// The first Ctrl-C sets `interrupted`, to stop at the next callback. A second ends the process.
void catch_interrupt();
bool interrupted();

/// They draw the progress on `line`, and cancel at Ctrl-C.
LoadOptions load_options(const ModelArguments& arguments, ProgressLine& line);

template <class Model>
Model load(const ModelArguments& arguments) {
  ProgressLine line;
  return Model::from_pretrained(arguments.name, load_options(arguments, line));
}

}  // namespace weft::cli
