// os.h for Windows. It has not yet been compiled or run there.

#define NOMINMAX
#define WIN32_LEAN_AND_MEAN
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <system_error>

#include "core/format.h"
#include "core/os.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void fail_with_last_error(std::string_view action, const fs::path& path) {
  const std::string reason = std::system_category().message(static_cast<int>(::GetLastError()));
  fail<IoError>("cannot {} {}: {}", action, path.string(), reason);
}

std::shared_ptr<void> open_file(const fs::path& path, DWORD access, DWORD disposition) {
  constexpr DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  HANDLE file = ::CreateFileW(path.c_str(), access, sharing, nullptr, disposition,
                              FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) fail_with_last_error("open", path);
  return {file, ::CloseHandle};
}

}  // namespace

fs::path home_folder() {
  if (auto home = environment("USERPROFILE")) return *home;
  fail<IoError>("cannot find the home folder. Set USERPROFILE.");
}

int usable_cores() {
  return std::max(1, static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

HostMemory host_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  ::GlobalMemoryStatusEx(&status);
  return {.total = status.ullTotalPhys, .available = status.ullAvailPhys};
}

std::string processor_name() {
  std::array<char, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  const LSTATUS status =
      ::RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                     "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &size);
  return status == ERROR_SUCCESS ? name.data() : "CPU";
}

bool stdin_is_terminal() { return ::_isatty(::_fileno(stdin)) != 0; }
bool stderr_is_terminal() { return ::_isatty(::_fileno(stderr)) != 0; }

MappedFile::MappedFile(const fs::path& path) {
  const auto file = open_file(path, GENERIC_READ, OPEN_EXISTING);
  LARGE_INTEGER size{};
  if (!::GetFileSizeEx(file.get(), &size)) fail_with_last_error("read", path);
  size_ = static_cast<size_t>(size.QuadPart);
  if (size_ == 0) return;

  HANDLE handle = ::CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (handle == nullptr) fail_with_last_error("map", path);
  const std::shared_ptr<void> mapping(handle, ::CloseHandle);
  const void* address = ::MapViewOfFile(handle, FILE_MAP_READ, 0, 0, 0);
  if (address == nullptr) fail_with_last_error("map", path);
  data_.reset(static_cast<const std::byte*>(address), ::UnmapViewOfFile);
}

// Windows gives large pages only to privileged processes.
void prefer_huge_pages(std::span<std::byte> /*memory*/) {}

void MappedFile::release(std::span<const std::byte> part) const {
  // Unlocking pages that are not locked takes them out of the working set.
  if (!part.empty()) ::VirtualUnlock(const_cast<std::byte*>(part.data()), part.size());
}

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name) {
  // The flag keeps the working folder out of the search.
  HMODULE handle = ::LoadLibraryExA(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (handle == nullptr) return std::nullopt;
  return SharedLibrary(handle);
}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), name));
}

FileLock::FileLock(const fs::path& path)
    : handle_(open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS)) {
  OVERLAPPED from_start{};
  if (!::LockFileEx(handle_.get(), LOCKFILE_EXCLUSIVE_LOCK, 0, MAXDWORD, MAXDWORD, &from_start)) {
    fail_with_last_error("lock", path);
  }
}

}  // namespace weft::os
