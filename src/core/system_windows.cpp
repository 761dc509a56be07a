// system.h for Windows. It has not yet been compiled or run there.

#include <cstdlib>

#include "core/os.h"
#include "core/system.h"

namespace weft::os {

std::string system_name() {
  return "Windows " + environment("PROCESSOR_ARCHITECTURE").value_or("");
}

std::vector<std::string> environment_entries() {
  std::vector<std::string> entries;
  for (char** entry = _environ; entry != nullptr && *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

}  // namespace weft::os
