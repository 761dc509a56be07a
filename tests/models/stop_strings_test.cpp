#include "models/language/stop_strings.h"

#include <doctest/doctest.h>

namespace weft::models {

TEST_CASE("stop strings: text is held only while it could begin one") {
  StopStrings stops({"</end>"});
  CHECK(stops.push("a <") == "a ");
  CHECK(stops.push("/e") == "");
  CHECK(stops.push("m> <") == "</em> ");
  CHECK(stops.finish() == "<");
  CHECK_FALSE(stops.found());
}

TEST_CASE("stop strings: one that spans pieces is never released, nor is what follows") {
  StopStrings stops({"aab"});
  CHECK(stops.push("aa") == "");
  CHECK(stops.push("a") == "a");
  CHECK(stops.push("bc") == "");
  CHECK(stops.found());
  CHECK(stops.push("more") == "");
  CHECK(stops.finish() == "");
}

TEST_CASE("stop strings: the earliest in the text wins") {
  CHECK(StopStrings({"three", "two"}).push("one two three") == "one ");
}

TEST_CASE("stop strings: a character that shares bytes with one is not cut") {
  StopStrings stops({"è!"});
  CHECK(stops.push("é") == "é");
  CHECK(stops.push("è") == "");
  CHECK(stops.push("?") == "è?");
}

}  // namespace weft::models
