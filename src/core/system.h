#pragma once

// What a bug report says about the machine, and what a command needs of it.

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::os {

/// The system, its release and the processor's architecture.
std::string system_name();

/// The whole environment, each entry as NAME=VALUE.
std::vector<std::string> environment_entries();

/// Opens a file to read its bytes, whatever letters its path has. Null leaves the cause in errno.
std::FILE* open_to_read(const std::filesystem::path& path);

/// Makes the standard streams UTF-8. It affects the whole process, so it is for `main` to call.
void use_utf8_streams();

}  // namespace weft::os
