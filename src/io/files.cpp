#include "io/files.h"

#include <fstream>

#include "core/format.h"
#include "core/missing_file.h"
#include "io/ascii.h"
#include "io/json.h"

namespace weft::io {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool has_file(const fs::path& path) {
  if (is_file(path)) return true;
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) return false;
  fail<IoError>("{} is {}, not a file. Put the file itself there.", path.string(),
                is_folder(path)             ? "a folder"
                : fs::exists(path, ignored) ? "a pipe or a device"
                                            : "a broken link");
}

os::MappedFile map_contents(const fs::path& path) {
  if (!has_file(path)) fail<MissingFile>("{}: no such file.", path.string());
  os::MappedFile file(path);
  require_contents(as_text(file.bytes()), path.string());
  return file;
}

std::string read_text_file(const fs::path& path) {
  std::error_code error;
  if (const uintmax_t size = fs::file_size(path, error); !error)
    check_text_size(size, path.string());
  return decode_text(as_text(map_contents(path).bytes()), path.string());
}

Json Json::from_file(const fs::path& path) { return parse(read_text_file(path), path.string()); }

std::string read_trimmed(const fs::path& path) {
  constexpr std::streamsize longest = 16 << 10;
  std::string text(longest, '\0');
  std::ifstream(path, std::ios::binary).read(text.data(), longest);
  return std::string(trim(text.substr(0, text.find('\0'))));
}

}  // namespace weft::io
