// Look-ups and sharing. The Python tests compare ids and text with the `tokenizers` library.

#include "weft/tokenizer.h"

#include <doctest/doctest.h>

#include <future>

#include "../io/scratch.h"
#include "weft/error.h"

namespace {

weft::Tokenizer tiny_tokenizer() {
  const Scratch folder;
  folder.write("tokenizer.json", R"({
    "added_tokens": [{"id": 3, "content": "<end>", "special": true}],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}})");
  return weft::Tokenizer::from_pretrained(folder.path().string());
}

}  // namespace

TEST_CASE("tokenizer: tokens and ids") {
  const weft::Tokenizer tokenizer = tiny_tokenizer();
  CHECK(tokenizer.vocab_size() == 4);
  CHECK(tokenizer.token_to_id("ab") == 2);
  CHECK(tokenizer.token_to_id("<end>") == 3);
  CHECK(tokenizer.id_to_token(3) == "<end>");
  CHECK_FALSE(tokenizer.token_to_id("ba"));
  CHECK_FALSE(tokenizer.id_to_token(4));
  CHECK(tokenizer.decode(std::vector{-1, 2, 99, 3, 0}) == "ab a");
}

TEST_CASE("tokenizer: text must be UTF-8") {
  const weft::Tokenizer tokenizer = tiny_tokenizer();
  for (const char* text :
       {"ab\xe9", "ab\xc0\x80", "ab\xed\xa0\x80", "ab\xf4\x90\x80\x80", "ab\x80"}) {
    CHECK_THROWS_WITH_AS(tokenizer.encode(text), doctest::Contains("not UTF-8: byte 2"),
                         weft::ValueError);
  }
}

TEST_CASE("tokenizer: threads share one") {
  const weft::Tokenizer tokenizer = tiny_tokenizer();
  const auto count_right = [&] {
    int right = 0;
    for (int i = 0; i < 500; ++i)
      right += tokenizer.encode("ab ba<end>") == std::vector{2, 1, 0, 3} ? 1 : 0;
    return right;
  };
  auto other = std::async(std::launch::async, count_right);
  CHECK(count_right() == 500);
  CHECK(other.get() == 500);
}
