// The parts of os.h that standard C++ covers. The rest is in os_posix.cpp and os_windows.cpp.

#include "core/os.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <random>
#include <system_error>

#include "core/format.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

struct CacheOverride {
  std::mutex mutex;
  fs::path folder;
};

CacheOverride& cache_override() {
  static CacheOverride instance;
  return instance;
}

std::error_code write_file(const fs::path& path, std::span<const std::byte> bytes) {
  errno = 0;
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
  file.close();
  if (file) return {};
  return {errno != 0 ? errno : EIO, std::generic_category()};
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void override_cache_folder(const fs::path& folder) {
  const std::scoped_lock lock(cache_override().mutex);
  cache_override().folder = folder;
}

fs::path cache_folder() {
  const std::scoped_lock lock(cache_override().mutex);
  if (!cache_override().folder.empty()) return cache_override().folder;
  if (auto folder = environment("WEFT_CACHE")) return *folder;
#if defined(_WIN32)
  if (auto folder = environment("LOCALAPPDATA")) return fs::path(*folder) / "weft";
  return home_folder() / "AppData" / "Local" / "weft";
#elif defined(__APPLE__)
  return home_folder() / "Library" / "Caches" / "weft";
#else
  if (auto folder = environment("XDG_CACHE_HOME")) return fs::path(*folder) / "weft";
  return home_folder() / ".cache" / "weft";
#endif
}

void write_file_atomically(const fs::path& path, std::span<const std::byte> bytes) {
  // A random name keeps two writers, in any thread or process, out of each other's file.
  std::random_device random;
  fs::path draft = path;
  draft += weft::format(".{:08x}{:08x}.tmp", random(), random());

  std::error_code error = write_file(draft, bytes);
  if (!error) fs::rename(draft, path, error);
  if (!error) return;

  std::error_code ignored;
  fs::remove(draft, ignored);
  fail<IoError>("cannot write {}: {}.", path.string(), error.message());
}

}  // namespace weft::os
