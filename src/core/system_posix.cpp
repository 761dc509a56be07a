#include <sys/utsname.h>

#include <cstdlib>

#include "core/format.h"
#include "core/os.h"
#include "core/system.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
extern "C" char** environ;
#endif

namespace weft::os {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string system_name() {
  utsname names{};
  if (::uname(&names) < 0) return "unknown";
  return weft::format("{} {} {}", &names.sysname[0], &names.release[0], &names.machine[0]);
}

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::FILE* open_to_read(const std::filesystem::path& path) {
  return std::fopen(path.c_str(), "rb");
}

void use_utf8_streams() {}

}  // namespace weft::os
