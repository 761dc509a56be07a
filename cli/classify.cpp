#include "weft/classify.h"

#include <algorithm>

#include "cli/batch.h"
#include "cli/lines.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "core/utf8.h"
#include "io/ascii.h"
#include "io/files.h"

namespace weft::cli {
namespace {

bool names_an_image(const std::string& input) {
  const std::string name = io::lower_case(input);
  return (name.ends_with(".jpg") || name.ends_with(".jpeg") || name.ends_with(".png")) &&
         io::is_file(input);
}

void refuse_images(const std::vector<std::string>& inputs) {
  const auto image = std::ranges::find_if(inputs, names_an_image);
  if (image == inputs.end()) return;
  fail<ValueError>("{} is an image, but this model classifies text. Use a ResNet or a ViT.",
                   *image);
}

JsonObject report(const Classifier& model, std::vector<std::string> inputs,
                  const Classifier::Results& results) {
  for (std::string& input : inputs) input = repair_utf8(input);  // a path may be any bytes
  std::vector<std::vector<JsonObject>> lists(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    for (const auto& [label, score] : results[i]) {
      lists[i].push_back(JsonObject().add("label", label).add("score", score));
    }
  }
  return describe_run(model).add("inputs", inputs).add("results", lists);
}

void print_table(const std::vector<std::string>& inputs, const Classifier::Results& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    std::string lines = inputs[i] + "\n";
    for (const auto& [label, score] : results[i])
      lines += weft::format("  {:.4f}  {}\n", score, label);
    print(lines);
  }
}

}  // namespace

int run_classify(const ClassifyArguments& arguments) {
  const BatchArguments& batch = arguments.batch;
  if (arguments.top_k < 1) {
    fail<ValueError>("--top-k is {}, but must be at least 1.", arguments.top_k);
  }
  std::vector<std::string> inputs = gather_inputs(batch);
  catch_interrupt();
  const auto model = load<Classifier>(batch.model);
  if (model.takes_images()) {
    const auto from_file = inputs.begin() + std::ssize(batch.inputs);
    inputs.erase(std::remove_if(from_file, inputs.end(), is_blank), inputs.end());
  } else {
    refuse_images(inputs);
  }

  ProgressLine line;
  const auto results = model.classify(inputs, {.top_k = arguments.top_k,
                                               .batch_size = batch.batch_size,
                                               .on_progress = show_count(line, "Classifying")});
  if (batch.json) {
    print(report(model, inputs, results));
  } else {
    print_table(inputs, results);
  }
  return 0;
}

}  // namespace weft::cli
