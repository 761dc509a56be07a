#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/os.h"

namespace weft::hub {

/// What the cache alone can tell about one of its files.
enum class Condition : uint8_t {
  missing,
  damaged,
  suspect,    ///< It fails a checksum that a mirror may have made up.
  unchecked,  ///< There is nothing here to check it by.
  sound,
};

/// One repository's part of the standard cache:
///
///     models--OWNER--NAME/refs/REVISION            the commit that a revision last meant
///     models--OWNER--NAME/blobs/ETAG               contents, shared between commits
///     models--OWNER--NAME/snapshots/COMMIT/FILE    a link to a blob
///     models--OWNER--NAME/.no_exist/COMMIT/FILE    marks a file that the commit lacks
///     models--OWNER--NAME/.weft-1/COMMIT/FILE      our stamp: its size and time when last checked
///     .locks/models--OWNER--NAME/ETAG.lock         held while a blob is written
///
/// Callers check every name first. Writing throws std::filesystem::filesystem_error.
class Cache {
 public:
  Cache(const std::filesystem::path& root, std::string_view repository, bool makes_links);

  /// The commit that `revision` means, if that has a snapshot here.
  std::optional<std::string> commit_of(std::string_view revision) const;
  void set_commit_of(std::string_view revision, std::string_view commit) const;

  std::filesystem::path snapshot(std::string_view commit) const;
  std::filesystem::path blob(std::string_view etag) const;

  bool is_marked_absent(std::string_view commit, std::string_view file) const;
  void set_absent(std::string_view commit, std::string_view file, bool is_absent) const;

  /// Reads the whole file, unless it is as it was stamped.
  Condition examine(std::string_view commit, std::string_view file) const;
  void stamp(std::string_view commit, std::string_view file) const;

  /// Nothing while another process writes the blob.
  std::optional<os::FileLock> try_lock_blob(std::string_view etag) const;

  /// Makes the blob appear as `file` in the commit's snapshot, in place of what is there.
  void link(std::string_view commit, std::string_view file, std::string_view etag,
            bool is_new_blob) const;

 private:
  std::filesystem::path stamp_path(std::string_view commit, std::string_view file) const;
  void make_folder(const std::filesystem::path& path) const;
  void make_way_for(const std::filesystem::path& path) const;
  bool write_note(const std::filesystem::path& path, std::string_view text) const;

  std::filesystem::path folder_;
  std::filesystem::path locks_;
  bool makes_links_;
};

/// Whether `text` can name a blob or a snapshot.
bool is_cache_key(std::string_view text);

bool is_commit_hash(std::string_view revision);

}  // namespace weft::hub
