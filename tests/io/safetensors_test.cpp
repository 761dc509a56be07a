#include "io/safetensors.h"

#include <doctest/doctest.h>

#include "core/format.h"
#include "io/files.h"
#include "scratch.h"

using doctest::Contains;
using weft::IoError;
using weft::io::Checkpoint;

namespace {

std::string entry(const char* name, const char* type, const char* shape, int begin, int end) {
  return weft::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, type,
                      shape, begin, end);
}

std::string file_of(const std::string& entries, std::string_view data, size_t padding = 0) {
  const std::string header = "{" + entries + "}" + std::string(padding, ' ');
  std::string file;
  for (int shift = 0; shift < 64; shift += 8)
    file += static_cast<char>(uint64_t{header.size()} >> shift);
  return file.append(header).append(data);
}

std::string bytes_of(const Checkpoint& checkpoint, std::string_view name) {
  return std::string(weft::io::as_text(checkpoint.tensor(name).bytes));
}

}  // namespace

TEST_CASE("safetensors: tensors are read at every header alignment") {
  const std::string entries =
      R"("__metadata__":{"format":"pt"},)" + entry("w", "BF16", "[2,2]", 4, 12) + "," +
      entry("scalar", "F32", "[]", 0, 4) + "," + entry("none", "I64", "[0,3]", 4, 4);
  for (size_t padding = 0; padding < 8; ++padding) {
    const Scratch folder;
    folder.write("model.safetensors", file_of(entries, "0123abcdefgh", padding));
    const Checkpoint checkpoint(folder.path());
    CHECK(checkpoint.names() == std::vector<std::string>{"none", "scalar", "w"});
    CHECK(checkpoint.tensor("w").dtype == weft::bf16);
    CHECK(checkpoint.tensor("w").shape == weft::Shape{2, 2});
    CHECK(checkpoint.total_bytes() == 12);
    CHECK(bytes_of(checkpoint, "scalar") == "0123");
    CHECK(bytes_of(checkpoint, "none").empty());
    checkpoint.release("w");
    CHECK(bytes_of(checkpoint, "w") == "abcdefgh");
  }
}

TEST_CASE("safetensors: a type that Weft lacks fails only when asked for") {
  const Scratch folder;
  const Checkpoint checkpoint(folder.write(
      "a.safetensors",
      file_of(entry("q", "F8_E4M3", "[2]", 0, 2) + "," + entry("u", "U8", "[1]", 2, 3), "abc")));
  CHECK(bytes_of(checkpoint, "u") == "c");
  CHECK_THROWS_WITH_AS(checkpoint.tensor("q"), Contains("F8_E4M3"), IoError);
  CHECK_THROWS_WITH_AS(checkpoint.tensor("v"), Contains("no tensor \"v\""), IoError);
}

TEST_CASE("safetensors: a damaged file is named for what it is") {
  const std::string a = entry("a", "F32", "[1]", 0, 4);
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"", "is empty"},
      {"\x10", "truncated"},
      {file_of(a, "1234").substr(0, 20), "truncated"},
      {file_of(a, "123"), "truncated"},
      {file_of(a, "12345"), "it holds 5"},
      {"<html>Not found</html>", "not a safetensors file"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {file_of("\"a\":", ""), "not valid JSON"},
      {file_of("\"a\":{}", ""), "data_offsets"},
      {file_of(a + "," + entry("b", "F32", "[1]", 2, 6), "123456"), "overlaps"},
      {file_of(a + "," + entry("b", "U8", "[1]", 5, 6), "123456"), "gap"},
      {file_of(a + "," + entry("a", "U8", "[1]", 4, 5), "12345"), "twice"},
      {file_of(entry("a", "F32", "[1]", 4, 0), "1234"), "no range"},
      {file_of(entry("a", "F32", "[2]", 0, 4), "1234"), "do not fit shape (2,)"},
      {file_of(entry("a", "F32", "[-1,-1]", 0, 4), "1234"), "negative"},
      {file_of(entry("a", "U8", "[4294967296,4294967296]", 0, 0), ""), "too many elements"},
      {file_of(entry("a", "U8", "[1,1,1,1,1,1,1,1,1,1,1,1,1]", 0, 1), "1"), "axes"},
  };
  for (const auto& [contents, message] : cases) {
    const Scratch folder;
    folder.write("model.safetensors", contents);
    CHECK_THROWS_WITH_AS(Checkpoint{folder.path()}, Contains(message), IoError);
  }
}

TEST_CASE("safetensors: shards") {
  const Scratch folder;
  folder.write("one", file_of(entry("a", "U8", "[2]", 0, 2), "ab"));
  folder.write("two", file_of(entry("b", "U8", "[1]", 0, 1), "c"));
  const auto open = [&](const std::string& map) {
    folder.write(weft::io::weights_index_name, "{\"weight_map\":{" + map + "}}");
    return Checkpoint(folder.path());
  };
  const Checkpoint checkpoint = open(R"("a":"one","b":"two")");
  CHECK(bytes_of(checkpoint, "a") + bytes_of(checkpoint, "b") == "abc");

  CHECK_THROWS_WITH_AS(open(R"("a":"one","b":"three")"), Contains("lacks the shard three"),
                       IoError);
  CHECK_THROWS_WITH_AS(open(R"("a":"one","b":"one")"), Contains("missing from one"), IoError);
  CHECK_THROWS_WITH_AS(open(""), Contains("is empty"), IoError);
  for (const std::string& name :
       {std::string("../one"), (folder.path() / "one").generic_string()}) {
    CHECK_THROWS_WITH_AS(open("\"a\":\"" + name + "\""), Contains("outside"), IoError);
  }
}

TEST_CASE("safetensors: a folder without them says what it has") {
  for (const auto& [file, message] : {std::pair("pytorch_model.bin", "has pytorch_model.bin"),
                                      std::pair("q4.gguf", "has q4.gguf"),
                                      std::pair("model-00001-of-00002.safetensors", "index.json"),
                                      std::pair("README.md", "has no weights")}) {
    const Scratch folder;
    folder.write(file, "contents");
    CHECK_THROWS_WITH_AS(Checkpoint{folder.path()}, Contains(message), IoError);
  }
}
