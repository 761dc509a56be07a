#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "io/http.h"

namespace weft::io {

struct Download {
  std::string url;
  std::filesystem::path target;
  uint64_t size = 0;
  long timeout_seconds = 0;

  /// Told the bytes on disk while some are missing. It may throw to stop the download.
  std::function<void(uint64_t)> on_progress;
};

/// Collects the file in "TARGET.incomplete", resuming what is there, and renames it when whole.
/// The caller keeps other processes away from the target.
void download_file(http::Client& client, const Download& download);

/// Allows a few more tries after a failure, with growing pauses.
class Retries {
 public:
  /// Pauses and returns true, or returns false when the tries are spent.
  bool pause();

 private:
  int used_ = 0;
};

}  // namespace weft::io
