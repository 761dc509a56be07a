#pragma once

// The only calls to the operating system that standard C++ does not cover.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weft::os {

/// The variable's value; nothing when it is unset or empty.
std::optional<std::string> environment(const char* name);

std::filesystem::path home_folder();

/// Weft's own cache: the override, else `WEFT_CACHE`, else the platform's cache folder plus "weft".
/// Not created.
std::filesystem::path cache_folder();
/// An empty path ends the override.
void override_cache_folder(const std::filesystem::path& folder);

/// Cores that this process may use, affinity and container quota counted in.
int usable_cores();

struct HostMemory {
  uint64_t total = 0;
  uint64_t available = 0;
};
HostMemory host_memory();

/// Hints that `memory` is read in long runs, which huge pages speed up where the system has them.
void prefer_huge_pages(std::span<std::byte> memory);

std::string processor_name();

bool stdin_is_terminal();
bool stderr_is_terminal();

/// For a cache: a reader sees the old file or the whole new one. See `AtomicFile::Kind::cached`.
void write_file_atomically(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// A whole file, mapped read-only. Throws IoError.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }

  /// Hints that `part` will not be read again, so its pages stop counting against the process.
  void release(std::span<const std::byte> part) const;

 private:
  std::shared_ptr<const std::byte> data_;
  size_t size_ = 0;
};

/// A library opened at run time. It stays loaded: drivers do not survive being unloaded.
class SharedLibrary {
 public:
  static std::optional<SharedLibrary> open(const std::string& name);
  /// Null when the library has no such symbol.
  void* symbol(const char* name) const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* handle_;
};

/// An exclusive lock between processes, held until destruction. Waits for its turn.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& path);
  /// Does not wait: nothing while another holds the lock.
  static std::optional<FileLock> try_take(const std::filesystem::path& path);

 private:
  FileLock() = default;

  std::shared_ptr<void> handle_;
};

}  // namespace weft::os
