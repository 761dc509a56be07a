#pragma once

// What `generate` and `chat` share.

#include <functional>

#include "cli/commands.h"

namespace weft::cli {

struct LoadedModel {
  LanguageModel model;
  double load_seconds;
};
LoadedModel load_language_model(const ModelArguments& arguments);

/// Calls `generate` with `options`, and prints the text as it comes, or a line of JSON at the end.
/// A Ctrl-C that is caught cancels it.
void print_generation(const LoadedModel& loaded, GenerateOptions options, bool json,
                      const std::function<Generation(GenerateOptions)>& generate);

}  // namespace weft::cli
