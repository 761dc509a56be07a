#include "cli/output.h"

#include <algorithm>
#include <cstdio>

#include "core/atomic_file.h"
#include "io/ascii.h"

namespace weft::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail<IoError>("Cannot write to standard output.");
  }
}

void print_error(std::string_view message) {
  std::string line(message);
  // An error may quote a model's files, whose control characters would steer the terminal.
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  std::fprintf(stderr, "weft: %s\n", line.c_str());
}

void check_npy_output(const std::string& path) {
  if (!io::lower_case(path).ends_with(".npy")) {
    fail<ValueError>("--output is \"{}\", but must end in .npy. For JSON, redirect --json.", path);
  }
  const os::AtomicFile trial(path);
}

}  // namespace weft::cli
