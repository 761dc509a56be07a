#include "core/format.h"

#include <doctest/doctest.h>

#include "core/utf8.h"

namespace weft {
namespace {

std::string message_quoting(const std::string& name) {
  try {
    fail<ValueError>("load: \"{}\" is unknown. Give another.", name);
  } catch (const ValueError& error) {
    return error.what();
  }
}

TEST_CASE("a message escapes control characters, and keeps lines, tabs and accents") {
  using namespace std::string_literals;
  CHECK(message_quoting("a\0b\x1b[2J\r\x7f\xc2\x9b\n\té§"s) ==
        "load: \"a\\x00b\\x1b[2J\\x0d\\x7f\\x9b\n\té§\" is unknown. Give another.");
}

TEST_CASE("a very long message keeps its ends, and whole characters") {
  for (std::string name : {"", "a", "ab"}) {
    for (int i = 0; i < 100'000; ++i) name += "€";
    const std::string message = message_quoting(name);
    CHECK(message.size() < 10'000);
    CHECK(message.starts_with("load: \""));
    CHECK(message.ends_with("€\" is unknown. Give another."));
    CHECK(message.find(" more bytes]") != std::string::npos);
    CHECK(valid_length(message) == message.size());
  }
}

}  // namespace
}  // namespace weft
