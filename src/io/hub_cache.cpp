#include "io/hub_cache.h"

#include <algorithm>
#include <fstream>

#include "core/format.h"
#include "io/ascii.h"
#include "io/files.h"

namespace weft::hub {

namespace fs = std::filesystem;

Cache::Cache(const fs::path& root, std::string_view repository) {
  std::string name = "models--";
  for (const char c : repository) name += c == '/' ? "--" : std::string(1, c);
  folder_ = root / name;
  locks_ = root / ".locks" / name;
}

std::optional<std::string> Cache::commit_of(std::string_view revision) const {
  std::string commit = is_commit_hash(revision) ? std::string(revision)
                                                : io::read_trimmed(folder_ / "refs" / revision);
  if (!is_cache_key(commit) || !io::is_folder(snapshot(commit))) return std::nullopt;
  return commit;
}

void Cache::set_commit_of(std::string_view revision, std::string_view commit) const {
  const fs::path ref = folder_ / "refs" / revision;
  // Writing only what changed keeps a read-only cache usable.
  if (revision == commit || io::read_trimmed(ref) == commit) return;
  fs::create_directories(ref.parent_path());
  os::write_file_atomically(ref, std::as_bytes(std::span(commit)));
}

fs::path Cache::snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::blob(std::string_view etag) const { return folder_ / "blobs" / etag; }

bool Cache::is_marked_absent(std::string_view commit, std::string_view file) const {
  return io::is_file(folder_ / ".no_exist" / commit / file);
}

void Cache::mark_absent(std::string_view commit, std::string_view file) const {
  const fs::path marker = folder_ / ".no_exist" / commit / file;
  std::error_code ignored;  // the marker only saves a request
  fs::create_directories(marker.parent_path(), ignored);
  const std::ofstream empty(marker);
}

os::FileLock Cache::lock_blob(std::string_view etag) const {
  fs::create_directories(locks_);
  fs::create_directories(blob(etag).parent_path());
  return os::FileLock(locks_ / weft::format("{}.lock", etag));
}

void Cache::link(std::string_view commit, std::string_view file, std::string_view etag) const {
  const fs::path pointer = snapshot(commit) / file;
  if (io::is_file(pointer)) return;
  fs::create_directories(pointer.parent_path());
  fs::remove(pointer);  // a link whose blob was deleted
  std::error_code no_links;
  fs::create_symlink(blob(etag).lexically_relative(pointer.parent_path()), pointer, no_links);
  if (no_links) fs::rename(blob(etag), pointer);
}

bool is_cache_key(std::string_view text) {
  return !text.empty() && text[0] != '.' && std::ranges::all_of(text, io::is_name_character);
}

bool is_commit_hash(std::string_view revision) {
  return revision.size() == 40 &&
         revision.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace weft::hub
