// Feeds pieces of a sequence through one KV cache, and writes the f32 logits of every position.
// Usage: dump_logits MODEL DEVICE DTYPE OUTPUT PIECE...
// A piece is a list of ids, such as "5 17 3".

#include <cstdio>
#include <fstream>
#include <iterator>
#include <sstream>

#include "weft/language_model.h"

int main(int argc, char** argv) try {
  using namespace weft;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const auto model =
      LanguageModel::from_pretrained(arguments.at(0), {.device = Device::open(arguments.at(1)),
                                                       .dtype = parse_dtype(arguments.at(2)),
                                                       .load_tokenizer = false});
  std::ofstream output(arguments.at(3), std::ios::binary);
  KVCache cache(model);
  for (const std::string& piece : std::span(arguments).subspan(4)) {
    std::istringstream words(piece);
    const std::vector<int32_t> ids(std::istream_iterator<int32_t>{words}, {});
    const Array logits = model.forward(asarray(ids, model.device()), cache);
    cache.eval({logits});
    const PendingRead read = logits.read_async();
    output.write(reinterpret_cast<const char*>(read.bytes().data()), std::ssize(read.bytes()));
  }
  return output.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
