// Lets the Python tests drive a tokenizer: `tokenize MODEL < REQUESTS`, one answer a line.
// Text travels as "x" and its bytes in hexadecimal.
//
//   encode ADD_SPECIAL TEXT                 ->  IDS
//   decode SKIP_SPECIAL IDS                 ->  TEXT
//   stream SKIP_SPECIAL PROMPT_LENGTH IDS   ->  one TEXT for each id after the prompt, and a last

#include <iostream>
#include <iterator>
#include <sstream>

#include "core/format.h"
#include "weft/tokenizer.h"

namespace {

std::string to_hex(std::string_view text) {
  std::string hex = "x";
  for (const char byte : text) hex += weft::format("{:02x}", static_cast<uint8_t>(byte));
  return hex;
}

std::string from_hex(const std::string& hex) {
  std::string text;
  for (size_t i = 1; i < hex.size(); i += 2) {
    text += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  }
  return text;
}

template <class T>
T next(std::istream& request) {
  T value{};
  request >> value;
  return value;
}

std::vector<int32_t> remaining_ids(std::istream& request) {
  return {std::istream_iterator<int32_t>(request), std::istream_iterator<int32_t>()};
}

void answer(const weft::Tokenizer& tokenizer, std::istream& request) {
  const auto verb = next<std::string>(request);
  const auto flag = next<bool>(request);
  if (verb == "encode") {
    for (const int32_t id : tokenizer.encode(from_hex(next<std::string>(request)), flag)) {
      std::cout << id << ' ';
    }
  } else if (verb == "decode") {
    std::cout << to_hex(tokenizer.decode(remaining_ids(request), flag));
  } else {
    const auto prompt_length = next<size_t>(request);
    const std::vector<int32_t> ids = remaining_ids(request);
    weft::DecodeStream stream(tokenizer, std::span(ids).first(prompt_length), flag);
    for (const int32_t id : std::span(ids).subspan(prompt_length)) {
      std::cout << to_hex(stream.step(id)) << ' ';
    }
    std::cout << to_hex(stream.finish());
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw weft::ValueError("usage: tokenize MODEL < REQUESTS");
  const auto tokenizer = weft::Tokenizer::from_pretrained(argv[1]);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream request(line);
    answer(tokenizer, request);
  }
  return 0;
} catch (const weft::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
