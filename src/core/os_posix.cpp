// os.h for Linux and macOS. What the machine has (cores, memory) is in machine_posix.cpp.

#include <dlfcn.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "core/format.h"
#include "core/os.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail_with_errno(std::string_view action, const fs::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail<IoError>("cannot {} {}: {}.", action, path.string(), reason);
}

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (number_ < 0) fail_with_errno("open", path);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace

fs::path home_folder() {
  if (auto home = environment("HOME")) return *home;
  passwd user{};
  passwd* found = nullptr;
  std::array<char, 4096> text{};
  ::getpwuid_r(::getuid(), &user, text.data(), text.size(), &found);
  if (found == nullptr) fail<IoError>("cannot find the home folder. Set HOME.");
  return user.pw_dir;
}

bool stdin_is_terminal() { return ::isatty(STDIN_FILENO) == 1; }
bool stderr_is_terminal() { return ::isatty(STDERR_FILENO) == 1; }

MappedFile::MappedFile(const fs::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(path, O_RDONLY | O_NONBLOCK);
  struct stat status = {};
  if (::fstat(file.number(), &status) != 0) fail_with_errno("read", path);
  if (!S_ISREG(status.st_mode)) fail<IoError>("cannot read {}: it is not a file.", path.string());

  size_ = static_cast<size_t>(status.st_size);
  if (size_ == 0) return;
  void* address = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number(), 0);
  if (address == MAP_FAILED) fail_with_errno("map", path);
  data_.reset(static_cast<const std::byte*>(address),
              [address, size = size_](const std::byte*) { ::munmap(address, size); });
}

void prefer_huge_pages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef MADV_HUGEPAGE
  const auto page = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  void* start = memory.data();
  size_t size = memory.size();
  if (std::align(page, page, start, size) != nullptr) ::madvise(start, size, MADV_HUGEPAGE);
#endif
}

void MappedFile::release(std::span<const std::byte> part) const {
  // Only pages wholly inside both `part` and the file: on other memory this advice erases data.
  const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
  const auto base = reinterpret_cast<uintptr_t>(data_.get());
  const auto start = reinterpret_cast<uintptr_t>(part.data());
  const uintptr_t first = (std::max(start, base) + page - 1) / page * page;
  const uintptr_t last = std::min(start + part.size(), base + size_) / page * page;
  if (first >= last) return;
  ::madvise(const_cast<std::byte*>(data_.get()) + (first - base), last - first, MADV_DONTNEED);
}

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

void* SharedLibrary::symbol(const char* name) const { return ::dlsym(handle_, name); }

FileLock::FileLock(const fs::path& path) {
  auto file = std::make_shared<Descriptor>(path, O_RDWR | O_CREAT);
  while (::flock(file->number(), LOCK_EX) != 0) {
    if (errno != EINTR) fail_with_errno("lock", path);
  }
  handle_ = std::move(file);
}

std::optional<FileLock> FileLock::try_take(const fs::path& path) {
  auto file = std::make_shared<Descriptor>(path, O_RDWR | O_CREAT);
  if (::flock(file->number(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK || errno == EINTR) return std::nullopt;
    fail_with_errno("lock", path);
  }
  // Some holders delete the file as they let go, and a lock on that one excludes nobody.
  struct stat status = {};
  if (::fstat(file->number(), &status) == 0 && status.st_nlink == 0) return std::nullopt;
  FileLock lock;
  lock.handle_ = std::move(file);
  return lock;
}

}  // namespace weft::os
