#include "backend/vulkan/disk_cache.h"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "core/checksum.h"
#include "core/format.h"
#include "core/log.h"
#include "core/os.h"

namespace weft::backend::vulkan {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t format_version = 1;
/// Far above any kernel, so that a damaged size asks for no more memory than this.
constexpr uint64_t largest_file = uint64_t{64} << 20;

/// Drivers trust the data that they are given, so damage has to be found here.
struct Header {
  uint64_t version = format_version;
  uint64_t key = 0;
  uint64_t checksum = 0;

  friend bool operator==(const Header&, const Header&) = default;
};

}  // namespace

DiskCache::DiskCache(fs::path folder, uint64_t max_bytes) : folder_(std::move(folder)) {
  try {
    if (fs::exists(folder_)) prune(max_bytes);
  } catch (const fs::filesystem_error& error) {
    log(LogLevel::debug, format("the kernel cache was not pruned: {}", error.what()));
  }
}

fs::path DiskCache::path_of(uint64_t key) const { return folder_ / format("{:016x}.bin", key); }

std::vector<std::byte> DiskCache::load(uint64_t key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error || size <= sizeof(Header) || size > largest_file) return {};

  Header header;
  std::vector<std::byte> payload(size - sizeof(Header));
  std::ifstream file(path, std::ios::binary);
  file.read(reinterpret_cast<char*>(&header), sizeof(Header));
  file.read(reinterpret_cast<char*>(payload.data()), static_cast<std::streamsize>(payload.size()));
  if (file && header == Header{.key = key, .checksum = checksum(payload)}) return payload;
  log(LogLevel::debug, format("{} is damaged, and will be replaced", path.string()));
  return {};
}

void DiskCache::store(uint64_t key, std::span<const std::byte> payload) const {
  const Header header{.key = key, .checksum = checksum(payload)};
  std::vector<std::byte> bytes(sizeof(Header) + payload.size());
  std::memcpy(bytes.data(), &header, sizeof(Header));
  std::ranges::copy(payload, bytes.begin() + sizeof(Header));
  try {
    fs::create_directories(folder_);
    os::write_file_atomically(path_of(key), bytes);
  } catch (const std::runtime_error& error) {
    log(LogLevel::debug, format("a kernel was not cached: {}", error.what()));
  }
}

void DiskCache::prune(uint64_t max_bytes) const {
  struct File {
    fs::file_time_type written;
    uint64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    std::error_code gone;  // another process may be pruning too
    const fs::file_time_type written = entry.last_write_time(gone);
    const uint64_t bytes = entry.file_size(gone);
    if (!gone) files.push_back({written, bytes, entry.path()});
  }
  std::ranges::sort(files, std::greater(), &File::written);
  uint64_t kept = 0;
  for (const File& file : files) {
    kept += file.bytes;
    if (kept > max_bytes) fs::remove(file.path);
  }
}

}  // namespace weft::backend::vulkan
