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

os::MappedFile map_contents(const fs::path& path) {
  if (!is_file(path)) fail<MissingFile>("{}: no such file.", path.string());
  os::MappedFile file(path);
  require_contents(as_text(file.bytes()), path.string());
  return file;
}

Json Json::from_file(const fs::path& path) {
  return parse(as_text(map_contents(path).bytes()), path.string());
}

std::string read_trimmed(const fs::path& path) {
  std::string text;
  std::ifstream file(path, std::ios::binary);
  std::getline(file, text, '\0');
  return std::string(trim(text));
}

}  // namespace weft::io
