#include "weft/settings.h"

#include <doctest/doctest.h>

#include <string>
#include <utility>
#include <vector>

#include "core/log.h"
#include "core/os.h"
#include "weft/error.h"

namespace weft {
namespace {

TEST_CASE("settings: the cache folder can be set and restored") {
  const std::string by_default = cache_folder().string();
  set_cache_folder("my cache");
  CHECK(os::cache_folder().string() == "my cache");
  set_cache_folder({});
  CHECK(cache_folder().string() == by_default);
}

TEST_CASE("settings: a log sink gets every level until it is removed, and may throw") {
  std::vector<std::pair<LogLevel, std::string>> seen;
  set_log_sink([&](LogLevel level, std::string_view text) { seen.emplace_back(level, text); });
  log(LogLevel::debug, "a");
  log(LogLevel::warning, "b");
  set_log_sink([](LogLevel /*level*/, std::string_view /*text*/) { throw Error("full"); });
  CHECK_NOTHROW(log(LogLevel::debug, "c"));
  set_log_sink({});
  log(LogLevel::debug, "d");
  CHECK(seen == decltype(seen){{LogLevel::debug, "a"}, {LogLevel::warning, "b"}});
}

TEST_CASE("settings: the thread count can be set and restored") {
  const size_t by_default = thread_count();
  set_thread_count(7);
  CHECK_THROWS_AS(set_thread_count(1025), ValueError);
  CHECK(thread_count() == 7);
  set_thread_count(0);
  CHECK(thread_count() == by_default);
}

}  // namespace
}  // namespace weft
