// writing.h for Linux and macOS.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "core/writing.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

constexpr mode_t for_everyone = 0666;  // less the umask
constexpr mode_t for_owner = 0600;

/// Takes over `descriptor`. The stream never has the number of a closed stdout or stderr.
std::FILE* stream_of(int descriptor) {
  if (descriptor < 0) return nullptr;
  const int moved = ::fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(descriptor);
  if (moved < 0) return nullptr;
  std::FILE* stream = ::fdopen(moved, "wb");
  if (stream == nullptr) ::close(moved);
  return stream;
}

std::string path_in_proc(std::FILE* file) {
  return "/proc/self/fd/" + std::to_string(::fileno(file));
}

/// EINVAL comes from a file system that has nothing to wait for.
bool sync_descriptor(int descriptor) { return ::fsync(descriptor) == 0 || errno == EINVAL; }

}  // namespace

std::FILE* create_unnamed([[maybe_unused]] const fs::path& folder) {
#ifdef O_TMPFILE
  std::FILE* file =
      stream_of(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, for_everyone));
  if (file == nullptr || ::access(path_in_proc(file).c_str(), F_OK) == 0) return file;
  std::fclose(file);  // without /proc it could never be named
#endif
  return nullptr;
}

bool give_name(std::FILE* unnamed, const fs::path& path) {
  return ::linkat(AT_FDCWD, path_in_proc(unnamed).c_str(), AT_FDCWD, path.c_str(),
                  AT_SYMLINK_FOLLOW) == 0;
}

std::FILE* create_new(const fs::path& path, bool is_private) {
  return stream_of(::open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                          is_private ? for_owner : for_everyone));
}

std::error_code replace_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  return error;
}

bool may_write(const fs::path& path) {
  return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

void copy_access(const fs::path& original, std::FILE* file) {
  struct stat status = {};
  if (::stat(original.c_str(), &status) != 0) return;
  const int descriptor = ::fileno(file);
  const bool same_group = ::fchown(descriptor, status.st_uid, status.st_gid) == 0 ||
                          ::fchown(descriptor, static_cast<uid_t>(-1), status.st_gid) == 0;
  // What the old group was allowed is not handed to another one.
  const mode_t kept = S_IRWXU | S_IRWXO | (same_group ? S_IRWXG : (status.st_mode & S_IRWXO) << 3);
  ::fchmod(descriptor, status.st_mode & kept);
}

bool send_to_disk(std::FILE* file) { return sync_descriptor(::fileno(file)); }

bool send_to_disk(const fs::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool sent = sync_descriptor(descriptor);
  ::close(descriptor);
  return sent;
}

void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // A new descriptor takes the lowest free number. In the wrong direction, each use of it fails.
    if (::fcntl(stream, F_GETFD) < 0) {
      ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
  }
}

}  // namespace weft::os
