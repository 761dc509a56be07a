#include "weft/embed.h"

#include "cli/batch.h"
#include "cli/loading.h"
#include "cli/output.h"
#include "io/npy.h"

namespace weft::cli {
namespace {

std::vector<std::vector<float>> split_rows(std::span<const float> values, size_t width) {
  std::vector<std::vector<float>> rows;
  for (; !values.empty(); values = values.subspan(width)) {
    const auto row = values.first(width);
    rows.emplace_back(row.begin(), row.end());
  }
  return rows;
}

void print_row(const std::vector<float>& row) {
  std::string line;
  for (const float value : row) line += format("{}{}", line.empty() ? "" : " ", value);
  print(line + "\n");
}

}  // namespace

int run_embed(const EmbedArguments& arguments) {
  const BatchArguments& batch = arguments.batch;
  if (arguments.output) check_npy_output(*arguments.output);
  const std::vector<std::string> texts = gather_inputs(batch);
  catch_interrupt();
  const auto model = load<Embedder>(batch.model);

  ProgressLine line;
  const Array embeddings = model.embed(
      texts, {.batch_size = batch.batch_size, .on_progress = show_count(line, "Embedding")});
  const std::vector<float> values = embeddings.to_vector<float>();
  const auto width = static_cast<size_t>(model.dimension());
  if (arguments.output) io::write_npy(*arguments.output, values, embeddings.shape());
  if (batch.json) {
    print(describe_run(model)
              .add("dimension", width)
              .add("max_length", model.max_length())
              .add("embeddings", split_rows(values, width)));
  } else if (!arguments.output) {
    for (const auto& row : split_rows(values, width)) print_row(row);
  }
  return 0;
}

}  // namespace weft::cli
