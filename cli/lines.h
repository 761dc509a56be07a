#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weft::cli {

/// Gives each line of a stream as soon as it is whole. A byte order mark may announce UTF-16, and a
/// line may end in LF, CRLF or CR.
class LineReader {
 public:
  /// `source` names the stream in errors.
  LineReader(std::FILE* file, std::string source) : file_(file), source_(std::move(source)) {}

  /// Nothing at the end. UTF-16 is converted, and other bytes are left as they are.
  std::optional<std::string> next();
  /// Throws that the last line is not text.
  [[noreturn]] void reject_line() const;

 private:
  int read_byte();
  void read_byte_order_mark();
  /// One byte, or two of UTF-16; empty at the end.
  std::string read_unit();
  bool is(const std::string& unit, char ascii) const;

  std::FILE* file_;
  std::string source_;
  std::string unread_;
  size_t unit_bytes_ = 1;
  bool big_endian_ = false;
  bool after_return_ = false;
  size_t lines_ = 0;
};

/// The lines of a file or pipe, or of standard input for "-", as UTF-8. Blank lines at the end are
/// dropped.
std::vector<std::string> read_lines(const std::string& path);

bool is_blank(const std::string& line);

}  // namespace weft::cli
