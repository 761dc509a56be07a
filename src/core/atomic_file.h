#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <span>
#include <system_error>

namespace weft::os {

/// Writes a draft beside `path`, and renames it once it is whole. So a reader, and whoever comes
/// after a failure or a kill, sees the old file or the new one. Every fault is an IoError.
class AtomicFile {
 public:
  enum class Kind : uint8_t {
    /// The user's file. A link to it is followed, its permissions hold and are kept, and `commit`
    /// waits for the disk, so that a power cut loses nothing.
    result,
    /// One that can be made again. It takes the place of anything but a folder, with no wait.
    cached,
  };

  explicit AtomicFile(std::filesystem::path path, Kind kind = Kind::result);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  /// Removes the draft, unless it was committed.
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void commit();

 private:
  bool check_old_result() const;
  [[noreturn]] void fail_with(std::error_code error) const;
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  Kind kind_;
  std::filesystem::path target_;  ///< Where `path_` leads.
  std::filesystem::path draft_;   ///< Empty while the draft has no name.
  std::FILE* file_ = nullptr;
};

/// A hidden name in `folder` that no other writer, in any thread or process, will pick.
std::filesystem::path draft_path_in(const std::filesystem::path& folder);
bool is_draft(const std::filesystem::path& path);

/// Whether `path` is a pipe or a device, which can be written to but not replaced.
bool is_stream(const std::filesystem::path& path);

}  // namespace weft::os
