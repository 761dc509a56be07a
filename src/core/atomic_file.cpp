#include "core/atomic_file.h"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <cerrno>
#include <random>
#include <utility>

#include "core/format.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

#ifdef _WIN32
std::FILE* create_new(const fs::path& path) { return ::_wfopen(path.c_str(), L"wbx"); }
bool send_to_disk(std::FILE* file) { return ::_commit(::_fileno(file)) == 0; }
#else
std::FILE* create_new(const fs::path& path) { return std::fopen(path.c_str(), "wbx"); }
// EINVAL comes from a file system that has nothing to wait for.
bool send_to_disk(std::FILE* file) { return ::fsync(::fileno(file)) == 0 || errno == EINVAL; }
#endif

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  const fs::file_status old = fs::status(path_, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) {
    fail<IoError>("cannot write {}: it is there already, and is not a file.", path_.string());
  }
  // A random name keeps two writers, in any thread or process, out of each other's file.
  std::random_device random;
  draft_ = path_.parent_path() / weft::format(".weft-{:08x}{:08x}.tmp", random(), random());
  file_ = create_new(draft_);
  if (file_ == nullptr) fail_with_errno();
  if (fs::exists(old)) fs::permissions(draft_, old.permissions(), ignored);
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  std::error_code ignored;
  if (!draft_.empty()) fs::remove(draft_, ignored);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size()) fail_with_errno();
}

void AtomicFile::commit() {
  if (std::fflush(file_) != 0 || !send_to_disk(file_)) fail_with_errno();
  commit_without_waiting();
}

void AtomicFile::commit_without_waiting() {
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail_with_errno();
  std::error_code error;
  fs::rename(draft_, path_, error);
  if (error) fail_with(error);
  draft_.clear();
}

void AtomicFile::fail_with(std::error_code error) const {
  fail<IoError>("cannot write {}: {}.", path_.string(), error.message());
}

void AtomicFile::fail_with_errno() const { fail_with({errno, std::generic_category()}); }

}  // namespace weft::os
