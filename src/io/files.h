#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/os.h"
#include "io/contents.h"

namespace weft::io {

/// Whether `path` is a regular file or a link to one. Never throws.
bool is_file(const std::filesystem::path& path);

bool is_folder(const std::filesystem::path& path);

/// As `is_file`, but anything else of that name is an IoError: it must not pass for a file left
/// out.
bool has_file(const std::filesystem::path& path);

/// As `decode_text` gives it.
std::string read_text_file(const std::filesystem::path& path);

/// Maps a file. An empty one, or a git-lfs pointer left in its place, is an IoError.
os::MappedFile map_contents(const std::filesystem::path& path);

/// A small file's text without the blanks around it; empty when it cannot be read.
std::string read_trimmed(const std::filesystem::path& path);

}  // namespace weft::io
