// The cores, memory and processor of a Linux or macOS machine.

#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/os.h"

#ifdef __APPLE__

#include <mach/mach.h>
#include <sys/sysctl.h>

#include <array>

namespace weft::os {

int usable_cores() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }

HostMemory host_memory() {
  uint64_t total = 0;
  size_t size = sizeof total;
  ::sysctlbyname("hw.memsize", &total, &size, nullptr, 0);

  vm_statistics64_data_t pages{};
  mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
  if (::host_statistics64(mach_host_self(), HOST_VM_INFO64, reinterpret_cast<host_info64_t>(&pages),
                          &count) != KERN_SUCCESS) {
    return {.total = total, .available = total};
  }
  const auto page = static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  return {.total = total, .available = (uint64_t{pages.free_count} + pages.inactive_count) * page};
}

std::string processor_name() {
  std::array<char, 256> name{};
  size_t size = name.size() - 1;
  const int status = ::sysctlbyname("machdep.cpu.brand_string", name.data(), &size, nullptr, 0);
  return status == 0 ? name.data() : "CPU";
}

}  // namespace weft::os

#else

#include <sched.h>

#include <charconv>
#include <fstream>
#include <vector>

namespace weft::os {

namespace fs = std::filesystem;

namespace {

/// What follows `key` and its separators, on the first line of the file that starts with `key`.
std::optional<std::string> read_field(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.find_first_not_of(" \t:", key.size()), line.size()));
  }
  return std::nullopt;
}

/// Nothing for "max" and "-1", which is how control groups say that there is no limit.
std::optional<uint64_t> leading_number(std::string_view text) {
  uint64_t number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc{}) return std::nullopt;
  return number;
}

std::optional<uint64_t> read_number(const fs::path& path, std::string_view key = "") {
  return leading_number(read_field(path, key).value_or(""));
}

/// This process's control group and those above it: a limit on any of them binds.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> groups = {"/sys/fs/cgroup"};
  const fs::path own = read_field("/proc/self/cgroup", "0::").value_or("");
  for (const fs::path& part : own.relative_path()) groups.push_back(groups.back() / part);
  return groups;
}

uint64_t scheduled_cores() {
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
  return std::thread::hardware_concurrency();
}

void apply_quota(uint64_t& cores, std::optional<uint64_t> quota, std::optional<uint64_t> period) {
  if (quota && period && *period > 0) cores = std::min(cores, (*quota + *period - 1) / *period);
}

/// The names differ between the two versions of control groups.
struct MemoryFiles {
  const char* limit;
  const char* usage;
  const char* statistics_prefix;
};

void apply_limit(HostMemory& memory, const fs::path& group, const MemoryFiles& files) {
  const auto limit = read_number(group / files.limit);
  if (!limit) return;
  uint64_t used = read_number(group / files.usage).value_or(0);
  // Cached files count as used, but the kernel drops them when memory is asked for.
  for (const char* cache : {"active_file", "inactive_file"}) {
    const std::string key = std::string(files.statistics_prefix) + cache;
    used -= std::min(used, read_number(group / "memory.stat", key).value_or(0));
  }
  memory.total = std::min(memory.total, *limit);
  memory.available = std::min(memory.available, *limit - std::min(used, *limit));
}

}  // namespace

int usable_cores() {
  uint64_t cores = scheduled_cores();
  for (const fs::path& group : control_groups()) {
    const std::string limit = read_field(group / "cpu.max").value_or("");  // "QUOTA PERIOD"
    apply_quota(cores, leading_number(limit), leading_number(limit.substr(limit.find(' ') + 1)));
  }
  apply_quota(cores, read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
              read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return std::max(1, static_cast<int>(cores));
}

HostMemory host_memory() {
  const auto total = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
                     static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  const auto available_kib = read_number("/proc/meminfo", "MemAvailable");
  HostMemory memory{.total = total, .available = available_kib ? *available_kib * 1024 : total};
  for (const fs::path& group : control_groups()) {
    apply_limit(memory, group, {"memory.max", "memory.current", ""});
  }
  apply_limit(memory, "/sys/fs/cgroup/memory",
              {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"});
  return memory;
}

std::string processor_name() { return read_field("/proc/cpuinfo", "model name").value_or("CPU"); }

}  // namespace weft::os

#endif
