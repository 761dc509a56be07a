#pragma once

// What `weft embed` and `weft classify` share.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/progress.h"

namespace weft::cli {

/// Those on the command line, then the lines of the file. Throws if there are none, or if an
/// argument is wrong, so that no model is loaded in vain.
std::vector<std::string> gather_inputs(const BatchArguments& arguments);

/// Draws the count of finished inputs on `line`, and cancels at Ctrl-C.
std::function<bool(int64_t, int64_t)> show_count(ProgressLine& line, std::string task);

/// The members of the JSON that say what ran, and where.
template <class Model>
JsonObject describe_run(const Model& model) {
  return JsonObject()
      .add("device", model.device().id())
      .add("device_name", model.device().info().name)
      .add("dtype", to_string(model.dtype()));
}

}  // namespace weft::cli
