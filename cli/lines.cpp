#include "cli/lines.h"

#include <cerrno>
#include <memory>
#include <system_error>

#include "core/format.h"
#include "core/system.h"
#include "core/utf8.h"
#include "core/utf8_path.h"
#include "io/ascii.h"
#include "io/contents.h"

namespace weft::cli {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void fail_to_read(std::string_view source) {
  fail<IoError>("Cannot read {}: {}.", source, std::generic_category().message(errno));
}

}  // namespace

std::optional<std::string> LineReader::next() {
  if (lines_++ == 0) read_byte_order_mark();
  std::string unit = read_unit();
  if (after_return_ && is(unit, '\n')) unit = read_unit();
  if (unit.empty()) return std::nullopt;

  std::string line;
  for (; !unit.empty() && !is(unit, '\n') && !is(unit, '\r'); unit = read_unit()) {
    if (is(unit, '\0')) reject_line();
    line += unit;
    io::check_text_size(line.size(), source_);
  }
  after_return_ = is(unit, '\r');
  if (unit_bytes_ == 2) line = io::from_utf16(line, big_endian_, source_);
  // Files that were joined have a mark each.
  if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  return line;
}

void LineReader::reject_line() const {
  fail<IoError>("Line {} of {} is not UTF-8 text. Save it as UTF-8, with one input a line.", lines_,
                source_);
}

int LineReader::read_byte() {
  const int byte = std::getc(file_);
  if (byte == EOF && std::ferror(file_) != 0) fail_to_read(source_);
  return byte;
}

void LineReader::read_byte_order_mark() {
  std::string start = read_unit();
  // Only then, since a second byte may be long in coming.
  if (start == "\xff" || start == "\xfe") start += read_unit();
  big_endian_ = start == "\xfe\xff";
  if (big_endian_ || start == "\xff\xfe") {
    unit_bytes_ = 2;
  } else {
    unread_ = start;
  }
}

std::string LineReader::read_unit() {
  std::string unit = unread_.substr(0, 1);
  unread_.erase(0, 1);
  while (unit.size() < unit_bytes_) {
    const int byte = read_byte();
    if (byte == EOF) break;
    unit += static_cast<char>(byte);
  }
  return unit;
}

bool LineReader::is(const std::string& unit, char ascii) const {
  if (unit.size() != unit_bytes_) return false;
  const size_t low = big_endian_ ? 1 : 0;
  return unit[low] == ascii && (unit_bytes_ == 1 || unit[1 - low] == 0);
}

std::vector<std::string> read_lines(const std::string& path) {
  const bool piped = path == "-";
  const std::string source = piped ? "standard input" : '"' + path + '"';
  const std::unique_ptr<std::FILE, CloseFile> file(piped ? nullptr
                                                         : os::open_to_read(utf8_path(path)));
  if (!piped && !file) fail_to_read(source);
  LineReader reader(piped ? stdin : file.get(), source);
  std::vector<std::string> lines;
  while (auto line = reader.next()) {
    if (valid_length(*line) < line->size()) reader.reject_line();
    lines.push_back(std::move(*line));
  }
  while (!lines.empty() && is_blank(lines.back())) lines.pop_back();
  return lines;
}

bool is_blank(const std::string& line) { return io::trim(line).empty(); }

}  // namespace weft::cli
