#include <doctest/doctest.h>
#include <windows.h>

#include "core/os.h"
#include "core/shutdown.h"
#include "core/system.h"

namespace weft::os {
namespace {

TEST_CASE("a variable may name a folder in any letters") {
  const std::filesystem::path folder = std::filesystem::temp_directory_path() / L"Zo\u00eb \u6771";
  ::SetEnvironmentVariableW(L"WEFT_CACHE", folder.c_str());
  CHECK(cache_folder().native() == folder.native());
  ::SetEnvironmentVariableW(L"WEFT_CACHE", L"");
  CHECK_FALSE(environment("WEFT_CACHE"));

  write_file_atomically(folder, {});
  std::FILE* file = open_to_read(folder);
  REQUIRE(file != nullptr);
  std::fclose(file);
  std::filesystem::remove(folder);
}

TEST_CASE("a DLL is found by its name, and by a path with either kind of slash") {
  for (const char* name : {"kernel32.dll", "C:/Windows\\System32/kernel32.dll"}) {
    const auto library = SharedLibrary::open(name);
    REQUIRE(library);
    CHECK(library->symbol("GetTickCount") != nullptr);
  }
  CHECK_FALSE(other_threads_were_ended());
}

}  // namespace
}  // namespace weft::os
