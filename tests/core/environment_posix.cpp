// Tests that change the environment or the standard streams, which takes POSIX calls.

#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/log.h"
#include "core/os.h"
#include "scoped_variable.h"

namespace weft {
namespace {

/// What a debug line and a warning put on stderr.
std::string logged_text() {
  std::array<int, 2> ends{};
  REQUIRE(::pipe(ends.data()) == 0);
  const int saved = ::dup(STDERR_FILENO);
  ::dup2(ends[1], STDERR_FILENO);
  log(LogLevel::debug, "detail");
  log(LogLevel::warning, "100% {full}");
  ::dup2(saved, STDERR_FILENO);

  std::array<char, 256> text{};
  REQUIRE(::read(ends[0], text.data(), text.size() - 1) > 0);
  for (const int descriptor : {saved, ends[0], ends[1]}) ::close(descriptor);
  return text.data();
}

TEST_CASE("an empty variable counts as unset") {
  const ScopedVariable empty("WEFT_TEST_EMPTY", "");
  const ScopedVariable full("WEFT_TEST_FULL", "a b");
  CHECK_FALSE(os::environment("WEFT_TEST_EMPTY"));
  CHECK_FALSE(os::environment("WEFT_TEST_NEVER_SET"));
  CHECK(os::environment("WEFT_TEST_FULL") == "a b");
}

TEST_CASE("WEFT_CACHE comes before the platform's cache folder") {
  const ScopedVariable home("HOME", "/home/ada");
  const ScopedVariable no_xdg("XDG_CACHE_HOME", "");
  const ScopedVariable no_cache("WEFT_CACHE", "");
#ifdef __APPLE__
  CHECK(os::cache_folder().string() == "/home/ada/Library/Caches/weft");
#else
  CHECK(os::cache_folder().string() == "/home/ada/.cache/weft");
  const ScopedVariable xdg("XDG_CACHE_HOME", "/xdg");
  CHECK(os::cache_folder().string() == "/xdg/weft");
#endif
  const ScopedVariable cache("WEFT_CACHE", "/fast/disk");
  CHECK(os::cache_folder().string() == "/fast/disk");
}

TEST_CASE("debug lines appear only under WEFT_LOG=debug") {
  const ScopedVariable quiet("WEFT_LOG", "");
  CHECK(logged_text() == "weft: warning: 100% {full}\n");
  const ScopedVariable loud("WEFT_LOG", "debug");
  CHECK(logged_text() == "weft: detail\nweft: warning: 100% {full}\n");
}

#ifdef __linux__
TEST_CASE("a library opened at run time gives its functions") {
  const auto library = os::SharedLibrary::open("libm.so.6");
  REQUIRE(library);
  CHECK(reinterpret_cast<double (*)(double)>(library->symbol("sqrt"))(9.0) == 3.0);
  CHECK(library->symbol("no_such_function") == nullptr);
}
#endif

}  // namespace
}  // namespace weft
