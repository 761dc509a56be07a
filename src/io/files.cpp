#include "io/files.h"

#include <algorithm>
#include <fstream>

#include "core/format.h"
#include "core/missing_file.h"
#include "io/ascii.h"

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

bool stays_inside(std::string_view name) {
  const auto is_unportable = [](unsigned char c) { return c < ' ' || c == '\\' || c == ':'; };
  if (name.empty() || std::ranges::any_of(name, is_unportable)) return false;
  const fs::path path(name);
  return !path.has_root_path() && path.has_filename() && path.filename() != "." &&
         std::ranges::none_of(path, [](const fs::path& part) { return part == ".."; });
}

os::MappedFile map_contents(const fs::path& path) {
  if (!is_file(path)) fail<MissingFile>("{}: no such file.", path.string());
  os::MappedFile file(path);
  if (file.bytes().empty()) fail<IoError>("{} is empty. Download it again.", path.string());
  if (as_text(file.bytes()).starts_with("version https://git-lfs")) {
    fail<IoError>("{} is a git-lfs pointer, not the file itself. Run `git lfs pull` in its folder.",
                  path.string());
  }
  return file;
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string read_trimmed(const fs::path& path) {
  std::string text;
  std::ifstream file(path, std::ios::binary);
  std::getline(file, text, '\0');
  return std::string(trim(text));
}

}  // namespace weft::io
