#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/os.h"

namespace weft::io {

/// Whether `path` is a regular file or a link to one. Never throws.
bool is_file(const std::filesystem::path& path);

bool is_folder(const std::filesystem::path& path);

/// Whether `name`, joined to a folder, stays below that folder on every platform.
bool stays_inside(std::string_view name);

/// Maps a file. An empty one, or a git-lfs pointer left in its place, is an IoError.
os::MappedFile map_contents(const std::filesystem::path& path);

std::string_view as_text(std::span<const std::byte> bytes);

/// A small file's text without the blanks around it; empty when it cannot be read.
std::string read_trimmed(const std::filesystem::path& path);

}  // namespace weft::io
