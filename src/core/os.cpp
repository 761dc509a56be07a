// The parts of os.h that standard C++ covers. The rest is in os_posix.cpp and os_windows.cpp.

#include "core/os.h"

#include <mutex>

#include "core/atomic_file.h"
#include "core/utf8_path.h"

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

}  // namespace

void override_cache_folder(const fs::path& folder) {
  const std::scoped_lock lock(cache_override().mutex);
  cache_override().folder = folder;
}

fs::path cache_folder() {
  const std::scoped_lock lock(cache_override().mutex);
  if (!cache_override().folder.empty()) return cache_override().folder;
  if (auto folder = environment("WEFT_CACHE")) return utf8_path(*folder);
#if defined(_WIN32)
  if (auto folder = environment("LOCALAPPDATA")) return utf8_path(*folder) / "weft";
  return home_folder() / "AppData" / "Local" / "weft";
#elif defined(__APPLE__)
  return home_folder() / "Library" / "Caches" / "weft";
#else
  if (auto folder = environment("XDG_CACHE_HOME")) return fs::path(*folder) / "weft";
  return home_folder() / ".cache" / "weft";
#endif
}

void write_file_atomically(const fs::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path, AtomicFile::Kind::cached);
  file.write(bytes);
  file.commit();
}

}  // namespace weft::os
