// Prints a model's text as it is written. Usage: stream_text MODEL PROMPT

#include <weft/weft.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) throw weft::ValueError("Usage: stream_text MODEL PROMPT");
  const auto model = weft::LanguageModel::from_pretrained(argv[1]);

  weft::Generator generator(model, argv[2], {.max_tokens = 64, .temperature = 0.8, .top_p = 0.95});
  while (const auto token = generator.step()) std::cout << token->text << std::flush;

  std::cout << "\n[" << generator.result().decode_tokens_per_s() << " tokens/s]\n";
} catch (const weft::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
