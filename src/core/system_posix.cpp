#include <sys/utsname.h>

#include "core/format.h"
#include "core/system.h"

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#else
extern "C" char** environ;
#endif

namespace weft::os {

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

}  // namespace weft::os
