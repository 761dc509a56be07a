#include "io/json.h"

#include <doctest/doctest.h>

#include <cmath>

#include "scratch.h"
#include "weft/error.h"

using doctest::Contains;
using weft::IoError;
using weft::io::Json;

TEST_CASE("json: values outlive the root that they came from") {
  const Json inner = Json::parse(R"({"a": {"n": 4096.0, "e": 1e-5, "s": "\u00e9", "b": true,
                                           "none": null, "list": [1, 2]}})",
                                 "config.json")["a"];
  CHECK(inner.get<int>("n") == 4096);
  CHECK(inner.get<double>("e") == 1e-5);
  CHECK(inner.get<std::string>("s") == "\xc3\xa9");
  CHECK(inner.get<bool>("b"));
  CHECK(inner.get("none", 7) == 7);
  CHECK(inner.get("absent", 0.5F) == 0.5F);
  CHECK(inner["none"].is_null());
  CHECK(inner["list"].items().at(1).as<int64_t>() == 2);
  CHECK(inner.members().size() == 6);
}

TEST_CASE("json: reads what Python and Windows write") {
  const Json json = Json::parse(
      "\xef\xbb\xbf"
      R"({"limits": [NaN, Infinity, -Infinity],
      "length": 1000000000000000019884624838656, "text": "a \" NaN", "name": "NaN"})"
      "\r\n",
      "x");
  const auto limits = json["limits"].items();
  CHECK(std::isnan(limits.at(0).as<double>()));
  CHECK(limits.at(1).as<double>() == HUGE_VAL);
  CHECK(limits.at(2).as<double>() == -HUGE_VAL);
  CHECK(json.get<double>("length") == 1e30);
  CHECK(json.get<std::string>("text") == "a \" NaN");
  CHECK(json["name"].is_string());
  CHECK_THROWS_WITH_AS(limits.at(0).as<int>(), Contains("not NaN"), IoError);
  CHECK_THROWS_WITH_AS(limits.at(0).as<std::string>(), Contains("a string"), IoError);
  CHECK_THROWS_WITH_AS(json.get<int64_t>("length"), Contains("64 bits"), IoError);
}

TEST_CASE("json: errors name the file and the key") {
  const Json json = Json::parse(R"({"rope": {"sizes": [1, "2", 2.5, 4294967296]}})", "config.json");
  const auto sizes = json["rope"]["sizes"].items();
  CHECK_THROWS_WITH_AS(sizes.at(1).as<int>(),
                       "config.json: \"rope.sizes[1]\" must be an integer, not \"2\".", IoError);
  CHECK_THROWS_WITH_AS(sizes.at(2).as<int>(), Contains("not 2.5"), IoError);
  CHECK_THROWS_WITH_AS(sizes.at(3).as<int>(), Contains("32 bits"), IoError);
  CHECK_THROWS_WITH_AS(json["layers"], "config.json lacks the key \"layers\".", IoError);
  CHECK_THROWS_WITH_AS(json["rope"].items(), Contains("a list, not an object"), IoError);
}

TEST_CASE("json: a damaged file is an error") {
  const Scratch folder;
  const auto read = [&](std::string_view text) { Json::from_file(folder.write("a.json", text)); };
  for (const char* text : {"{\"a\": 1", "{\"a\": \"b\\", "<html>", " ", "{} {}", "[\"\xff\"]"}) {
    CHECK_THROWS_WITH_AS(read(text), Contains("a.json is not valid JSON"), IoError);
  }
  CHECK_THROWS_WITH_AS(read(std::string(100'000, '[')), Contains("not valid JSON"), IoError);
  CHECK_THROWS_WITH_AS(read(""), Contains("is empty"), IoError);
  CHECK_THROWS_WITH_AS(read("\xff\xfe{"), Contains("damaged UTF-16"), IoError);
  CHECK_THROWS_WITH_AS(Json::from_file(folder.path() / "b"), Contains("no such file"), IoError);
}
