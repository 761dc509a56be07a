#include "cli/batch.h"

#include "cli/lines.h"
#include "cli/loading.h"

namespace weft::cli {

std::vector<std::string> gather_inputs(const BatchArguments& arguments) {
  if (arguments.batch_size < 1) {
    fail<ValueError>("--batch-size is {}, but must be at least 1.", arguments.batch_size);
  }
  std::vector<std::string> inputs = arguments.inputs;
  if (arguments.file) {
    for (std::string& line : read_lines(*arguments.file)) inputs.push_back(std::move(line));
    if (inputs.empty()) fail<ValueError>("There is no input: \"{}\" is empty.", *arguments.file);
  }
  if (inputs.empty()) {
    fail<ValueError>("There is no input. Give some after the model, or one a line with --file.");
  }
  return inputs;
}

std::function<bool(int64_t, int64_t)> show_count(ProgressLine& line, std::string task) {
  return [&line, task = std::move(task)](int64_t done, int64_t total) {
    line.show(task, done, total, format("{} / {}", done, total));
    return !interrupted();
  };
}

}  // namespace weft::cli
