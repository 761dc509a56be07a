#pragma once

// What writing a file safely needs from the operating system. A failure leaves its cause in errno.

#include <cstdio>
#include <filesystem>
#include <system_error>

namespace weft::os {

/// A file that has no name, and so vanishes if the process is killed. Null where the system or the
/// folder's file system has none.
std::FILE* create_unnamed(const std::filesystem::path& folder);
bool give_name(std::FILE* unnamed, const std::filesystem::path& path);

/// Null if `path` is there already. Only its owner may open a private file.
std::FILE* create_new(const std::filesystem::path& path, bool is_private);

/// Renames `from` over `to`. Whoever has the old file open goes on reading it.
std::error_code replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

bool may_write(const std::filesystem::path& path);

/// Gives `file` the owner, group and permissions of `original`, as far as this user may.
void copy_access(const std::filesystem::path& original, std::FILE* file);

/// Waits until a file's bytes, or a folder's names, would survive a power cut.
bool send_to_disk(std::FILE* file);
bool send_to_disk(const std::filesystem::path& path);

/// A closed stdin, stdout or stderr would lend its number to the next file that is opened, and what
/// is printed would land there. This keeps them taken, and still unusable.
void reserve_standard_streams();

}  // namespace weft::os
