#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <span>
#include <system_error>

namespace weft::os {

/// Writes a draft beside `path`, and renames it once it is whole. So a reader, and whoever comes
/// after a failure or a kill, sees the old file or the new one. Every fault is an IoError.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Removes the draft, unless it was committed.
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);

  /// Waits until the draft is on the disk, then gives it the name: a power cut loses nothing.
  void commit();
  /// Without the wait, for files that can be made again.
  void commit_without_waiting();

 private:
  [[noreturn]] void fail_with(std::error_code error) const;
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  std::filesystem::path draft_;
  std::FILE* file_ = nullptr;
};

}  // namespace weft::os
