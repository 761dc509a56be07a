#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace weft::io {

/// What the hub's ETag says of a file's bytes: the SHA-256 of a large file, and git's SHA-1 of a
/// small one.
struct FileChecksum {
  /// Nothing if `etag` has the form of neither.
  static std::optional<FileChecksum> from_etag(std::string_view etag);

  /// The file's own checksum, of the same kind.
  std::string measure(const std::filesystem::path& path) const;
  bool matches(const std::filesystem::path& path) const { return measure(path) == expected; }

  std::string expected;
  /// Whether a mismatch proves damage. Some mirrors make up ETags that only look like checksums.
  bool is_certain = false;
};

}  // namespace weft::io
