#include "plan/winners.h"

#include <fstream>

#include "core/format.h"
#include "core/os.h"

namespace weft::plan {
namespace {

/// Raise it when a kernel changes so that old timings no longer hold.
constexpr int version = 1;
/// Far above any tuning, so that a damaged file is not read into memory as one line.
constexpr uintmax_t largest_file = uintmax_t{16} << 20;

/// The file's first line. Each further one is a problem, a tab and its winner.
std::string heading(const DeviceInfo& device) {
  return weft::format("weft tuning {}: {}, {}, {}", version, device.backend, device.name,
                      device.driver);
}

std::filesystem::path path_for(const DeviceInfo& device) {
  const size_t hash = std::hash<std::string>()(heading(device));
  return os::cache_folder() / "tuning" / weft::format("{:016x}.txt", hash);
}

}  // namespace

Winners load_winners(const DeviceInfo& device) {
  std::ifstream file;
  try {
    const std::filesystem::path path = path_for(device);
    std::error_code error;  // set for all but a regular file: a pipe would block
    if (std::filesystem::file_size(path, error) <= largest_file && !error) file.open(path);
  } catch (const Error&) {
    return {};  // there is no cache folder
  }
  std::string line;
  if (!std::getline(file, line) || line != heading(device)) return {};
  Winners winners;
  while (std::getline(file, line) && !file.eof()) {  // a line with no end was cut short
    if (const size_t tab = line.find('\t'); tab != std::string::npos) {
      winners[line.substr(0, tab)] = line.substr(tab + 1);
    }
  }
  return winners;
}

void store_winners(const DeviceInfo& device, const Winners& winners) {
  const std::filesystem::path path = path_for(device);
  std::error_code ignored;  // the lock or the write reports it
  std::filesystem::create_directories(path.parent_path(), ignored);
  const os::FileLock lock(path.parent_path() / "lock");
  Winners all = winners;
  all.merge(load_winners(device));
  std::string text = heading(device) + '\n';
  for (const auto& [problem, winner] : all) text += weft::format("{}\t{}\n", problem, winner);
  os::write_file_atomically(path, std::as_bytes(std::span(text)));
}

}  // namespace weft::plan
