#include "core/atomic_file.h"

#include <cerrno>
#include <random>
#include <utility>

#include "core/format.h"
#include "core/writing.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view draft_prefix = ".weft-";
constexpr std::string_view draft_extension = ".tmp";

/// Unlike `fs::canonical`, it also follows a link to a file that is not there yet.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code no_link;
  for (int links = 0; links < most_links && fs::is_symlink(path, no_link); ++links) {
    path = path.parent_path() / fs::read_symlink(path, no_link);
  }
  return path;
}

}  // namespace

AtomicFile::AtomicFile(fs::path path, Kind kind) : path_(std::move(path)), kind_(kind) {
  if (!path_.has_filename())
    fail<IoError>("cannot write \"{}\": it names no file.", path_.string());
  const bool replaces = kind_ == Kind::result && check_old_result();
  std::error_code error;
  target_ = fs::absolute(kind_ == Kind::result ? follow_links(path_) : path_, error);
  if (error) fail_with(error);

  file_ = create_unnamed(target_.parent_path());
  if (file_ == nullptr) {
    draft_ = draft_path_in(target_.parent_path());
    file_ = create_new(draft_, replaces);
  }
  if (file_ == nullptr) fail_with_errno();
  if (replaces) copy_access(target_, file_);
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

/// Whether there is an old file. Throws if it may not be replaced.
bool AtomicFile::check_old_result() const {
  std::error_code error;
  const fs::file_status old = fs::status(path_, error);
  if (old.type() == fs::file_type::not_found) return false;
  if (error) fail_with(error);
  if (!fs::is_regular_file(old)) {
    fail<IoError>("cannot write {}: it is there already, and is not a file.", path_.string());
  }
  if (!may_write(path_)) fail_with_errno();  // a rename would not ask
  return true;
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail_with_errno();
}

void AtomicFile::commit() {
  const bool waits = kind_ == Kind::result;
  const fs::path folder = target_.parent_path();
  if (std::fflush(file_) != 0 || (waits && !send_to_disk(file_))) fail_with_errno();
  if (draft_.empty()) {
    draft_ = draft_path_in(folder);
    if (!give_name(file_, draft_)) fail_with_errno();
  }
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail_with_errno();
  if (const std::error_code error = replace_file(draft_, target_)) fail_with(error);
  draft_.clear();
  // The file is whole and in place, so a folder that cannot be opened is no failure.
  if (waits) send_to_disk(folder);
}

void AtomicFile::fail_with(std::error_code error) const {
  fail<IoError>("cannot write {}: {}.", path_.string(), error.message());
}

void AtomicFile::fail_with_errno() const { fail_with({errno, std::generic_category()}); }

fs::path draft_path_in(const fs::path& folder) {
  std::random_device random;
  return folder /
         weft::format("{}{:08x}{:08x}{}", draft_prefix, random(), random(), draft_extension);
}

bool is_draft(const fs::path& path) {
  return path.filename().string().starts_with(draft_prefix) && path.extension() == draft_extension;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_fifo(path, ignored) || fs::is_character_file(path, ignored);
}

}  // namespace weft::os
