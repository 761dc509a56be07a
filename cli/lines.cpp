#include "cli/lines.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "core/format.h"
#include "io/ascii.h"
#include "text/utf8.h"

namespace weft::cli {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

std::string read_all(std::FILE* file, std::string_view source) {
  std::string bytes;
  std::array<char, 1 << 16> piece{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    fail<IoError>("Cannot read {}: {}.", source, std::generic_category().message(errno));
  }
  return bytes;
}

std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view source) {
  const auto require = [source](bool condition) {
    if (!condition) fail<IoError>("{} is damaged UTF-16. Save it as UTF-8.", source);
  };
  const auto pop_unit = [&] {
    require(bytes.size() >= 2);
    const char32_t first = static_cast<uint8_t>(bytes[0]), second = static_cast<uint8_t>(bytes[1]);
    bytes.remove_prefix(2);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  constexpr char32_t high_surrogates = 0xd800, low_surrogates = 0xdc00, payload = 0x3ff;
  std::string result;
  while (!bytes.empty()) {
    char32_t code = pop_unit();
    require((code & ~payload) != low_surrogates);
    if ((code & ~payload) == high_surrogates) {
      const char32_t low = pop_unit();
      require((low & ~payload) == low_surrogates);
      code = 0x10000 + ((code & payload) << 10) + (low & payload);
    }
    text::append_code_point(result, code);
  }
  return result;
}

std::string without_byte_order_mark(std::string bytes, std::string_view source) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return from_utf16(std::string_view(bytes).substr(2), bytes[0] == '\xfe', source);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

std::vector<std::string> split_lines(std::string_view rest, std::string_view source) {
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    if (text::valid_length(line) < line.size() || line.find('\0') != std::string_view::npos) {
      fail<IoError>("Line {} of {} is not UTF-8 text. Save it as UTF-8, with one input a line.",
                    lines.size() + 1, source);
    }
    lines.emplace_back(line);
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  while (!lines.empty() && is_blank(lines.back())) lines.pop_back();
  return lines;
}

}  // namespace

std::vector<std::string> read_lines(const std::string& path) {
  const bool piped = path == "-";
  const std::string source = piped ? "standard input" : '"' + path + '"';
  const std::unique_ptr<std::FILE, CloseFile> file(piped ? nullptr
                                                         : std::fopen(path.c_str(), "rb"));
  const std::string bytes = read_all(piped ? stdin : file.get(), source);
  return split_lines(without_byte_order_mark(bytes, source), source);
}

bool is_blank(const std::string& line) { return io::trim(line).empty(); }

}  // namespace weft::cli
