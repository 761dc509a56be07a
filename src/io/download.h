#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "io/file_checksum.h"
#include "io/http.h"

namespace weft::io {

/// What a server has said of a file. It may leave out either.
struct FileFacts {
  std::optional<uint64_t> size;
  std::optional<FileChecksum> checksum;

  /// Whether there is a file at `path`, and it contradicts none of them.
  bool hold_for(const std::filesystem::path& path) const;
};

struct Download {
  std::string url;
  std::filesystem::path target;
  FileFacts facts;
  long timeout_seconds = 0;

  /// Told the bytes on disk while some are missing. It may throw to stop the download.
  std::function<void(uint64_t)> on_progress;
};

/// Where a download collects its bytes.
std::filesystem::path partial_path(std::filesystem::path target);

/// Resumes the partial file, checks it when it is whole, and then renames it.
/// The caller keeps other processes away from the target.
void download_file(http::Client& client, const Download& download);

}  // namespace weft::io
