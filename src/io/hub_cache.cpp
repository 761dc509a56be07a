#include "io/hub_cache.h"

#include <algorithm>

#include "core/atomic_file.h"
#include "core/format.h"
#include "core/log.h"
#include "core/writing.h"
#include "io/ascii.h"
#include "io/file_checksum.h"
#include "io/files.h"

namespace weft::hub {

namespace fs = std::filesystem;

namespace {

/// Its number is the version of the stamps.
constexpr std::string_view stamp_folder = ".weft-1";

std::string stamp_of(const fs::path& path) {
  return weft::format("{} {}", fs::file_size(path),
                      static_cast<int64_t>(fs::last_write_time(path).time_since_epoch().count()));
}

/// A blob is named by its ETag.
std::optional<io::FileChecksum> checksum_of_link(const fs::path& pointer) {
  std::error_code no_link;
  return io::FileChecksum::from_etag(fs::read_symlink(pointer, no_link).filename().string());
}

bool sizes_differ(std::string_view stamp, std::string_view other) {
  const size_t space = stamp.find(' ');
  return space != std::string_view::npos && !other.starts_with(stamp.substr(0, space + 1));
}

}  // namespace

Cache::Cache(const fs::path& root, std::string_view repository, bool makes_links)
    : makes_links_(makes_links) {
  std::string name = "models--";
  for (const char c : repository) name += c == '/' ? "--" : std::string(1, c);
  folder_ = root / name;
  locks_ = root / ".locks" / name;
}

std::optional<std::string> Cache::commit_of(std::string_view revision) const {
  const fs::path ref = folder_ / "refs" / revision;
  if (!is_commit_hash(revision) && !io::is_file(ref)) return std::nullopt;
  std::string commit = is_commit_hash(revision) ? std::string(revision) : io::read_trimmed(ref);
  if (!is_cache_key(commit) || !io::is_folder(snapshot(commit))) return std::nullopt;
  return commit;
}

void Cache::set_commit_of(std::string_view revision, std::string_view commit) const {
  const fs::path ref = folder_ / "refs" / revision;
  if (revision == commit || (io::is_file(ref) && io::read_trimmed(ref) == commit)) return;
  // A read-only cache can still serve the commit.
  if (!write_note(ref, commit) && io::is_folder(snapshot(commit))) {
    log(LogLevel::warning,
        weft::format("Cannot write {}, so offline use will not find this commit.", ref.string()));
  }
}

fs::path Cache::snapshot(std::string_view commit) const { return folder_ / "snapshots" / commit; }

fs::path Cache::blob(std::string_view etag) const { return folder_ / "blobs" / etag; }

bool Cache::is_marked_absent(std::string_view commit, std::string_view file) const {
  return io::is_file(folder_ / ".no_exist" / commit / file);
}

void Cache::set_absent(std::string_view commit, std::string_view file, bool is_absent) const {
  const fs::path marker = folder_ / ".no_exist" / commit / file;
  std::error_code ignored;  // the marker only saves a request
  if (is_absent) {
    write_note(marker, "");
  } else {
    fs::remove(marker, ignored);
  }
}

Condition Cache::examine(std::string_view commit, std::string_view file) const {
  const fs::path pointer = snapshot(commit) / file;
  if (!io::is_file(pointer)) return Condition::missing;
  const fs::path note = stamp_path(commit, file);
  const std::string then = io::is_file(note) ? io::read_trimmed(note) : "";
  const std::string now = stamp_of(pointer);
  if (now == then) return Condition::sound;

  const bool was_resized = sizes_differ(then, now);
  // Where no stamp can be kept, each load would read the file twice.
  if (!was_resized && !os::may_write(folder_)) return Condition::sound;
  const auto checksum = checksum_of_link(pointer);
  if (!checksum) return was_resized ? Condition::damaged : Condition::unchecked;
  if (!checksum->matches(pointer)) {
    return was_resized || checksum->is_certain ? Condition::damaged : Condition::suspect;
  }
  write_note(note, now);
  return Condition::sound;
}

void Cache::stamp(std::string_view commit, std::string_view file) const {
  write_note(stamp_path(commit, file), stamp_of(snapshot(commit) / file));
}

std::optional<os::FileLock> Cache::try_lock_blob(std::string_view etag) const {
  fs::create_directories(locks_);
  make_folder(blob(etag).parent_path());
  return os::FileLock::try_take(locks_ / weft::format("{}.lock", etag));
}

void Cache::link(std::string_view commit, std::string_view file, std::string_view etag,
                 bool is_new_blob) const {
  const fs::path pointer = snapshot(commit) / file;
  make_way_for(pointer);
  // By way of a draft, so that a reader never finds the name missing.
  const fs::path draft = os::draft_path_in(blob(etag).parent_path());
  std::error_code no_links;
  if (makes_links_) {
    const fs::path from = pointer.parent_path().lexically_normal();
    const fs::path target = blob(etag).lexically_normal().lexically_relative(from);
    fs::create_symlink(target, draft, no_links);
  }
  if (!makes_links_ || no_links) {
    if (is_new_blob) return fs::rename(blob(etag), pointer);
    fs::copy_file(blob(etag), draft);  // other snapshots may link to it
  }
  fs::rename(draft, pointer);
}

fs::path Cache::stamp_path(std::string_view commit, std::string_view file) const {
  return folder_ / stamp_folder / commit / file;
}

/// A stray file where a folder of the repository belongs is deleted.
void Cache::make_folder(const fs::path& path) const {
  for (fs::path part = path; part.native().size() > folder_.native().size();
       part = part.parent_path()) {
    if (io::is_file(part)) fs::remove(part);
  }
  fs::create_directories(path);
}

void Cache::make_way_for(const fs::path& path) const {
  make_folder(path.parent_path());
  if (fs::is_directory(fs::symlink_status(path))) fs::remove_all(path);
}

/// For the small files that a model can be loaded without. Returns whether it was written.
bool Cache::write_note(const fs::path& path, std::string_view text) const try {
  make_way_for(path);
  os::write_file_atomically(path, std::as_bytes(std::span(text)));
  return true;
} catch (const std::runtime_error& error) {
  log(LogLevel::debug, error.what());
  return false;
}

bool is_cache_key(std::string_view text) {
  constexpr size_t longest = 200;  // with its suffixes, it fits a file's name
  return text.size() <= longest && io::stays_inside(text) && text[0] != '.' &&
         std::ranges::all_of(text, io::is_name_character);
}

bool is_commit_hash(std::string_view revision) {
  return revision.size() == 40 &&
         revision.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace weft::hub
