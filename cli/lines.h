#pragma once

#include <string>
#include <vector>

namespace weft::cli {

/// The lines of a file or pipe, or of standard input for "-", as UTF-8. A byte order mark may
/// announce UTF-16, and a line may end in LF, CRLF or CR. Blank lines at the end are dropped.
std::vector<std::string> read_lines(const std::string& path);

bool is_blank(const std::string& line);

}  // namespace weft::cli
