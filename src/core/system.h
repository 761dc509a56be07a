#pragma once

// What a bug report says about the machine.

#include <string>
#include <vector>

namespace weft::os {

/// The system, its release and the processor's architecture.
std::string system_name();

/// The whole environment, each entry as NAME=VALUE.
std::vector<std::string> environment_entries();

}  // namespace weft::os
