#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/os.h"

namespace weft::hub {

/// One repository's part of the standard cache:
///
///     models--OWNER--NAME/refs/REVISION            the commit that a revision last meant
///     models--OWNER--NAME/blobs/ETAG               contents, shared between commits
///     models--OWNER--NAME/snapshots/COMMIT/FILE    a link to a blob
///     models--OWNER--NAME/.no_exist/COMMIT/FILE    marks a file that the commit lacks
///     .locks/models--OWNER--NAME/ETAG.lock         held while a blob is written
///
/// Callers check every name first. Writing throws std::filesystem::filesystem_error.
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string_view repository);

  /// The commit that `revision` means, if that has a snapshot here.
  std::optional<std::string> commit_of(std::string_view revision) const;
  void set_commit_of(std::string_view revision, std::string_view commit) const;

  std::filesystem::path snapshot(std::string_view commit) const;
  std::filesystem::path blob(std::string_view etag) const;

  bool is_marked_absent(std::string_view commit, std::string_view file) const;
  void mark_absent(std::string_view commit, std::string_view file) const;

  /// Waits until no other process writes the blob.
  os::FileLock lock_blob(std::string_view etag) const;

  /// Makes the blob appear as `file` in the commit's snapshot.
  void link(std::string_view commit, std::string_view file, std::string_view etag) const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
};

/// Whether `text` can name a blob or a snapshot.
bool is_cache_key(std::string_view text);

bool is_commit_hash(std::string_view revision);

}  // namespace weft::hub
