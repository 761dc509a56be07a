// os.h for Windows.

#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>
#include <system_error>

#include "core/format.h"
#include "core/os.h"
#include "core/utf8_path.h"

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

/// `_isatty` would take NUL for one.
bool is_console(DWORD stream) {
  DWORD mode = 0;
  return ::GetConsoleMode(::GetStdHandle(stream), &mode) != 0;
}

/// That of the program or the DLL that holds this code.
fs::path own_folder() {
  static const wchar_t anchor = 0;
  constexpr DWORD longest_path = 32768;
  HMODULE module = nullptr;
  ::GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      &anchor, &module);
  std::wstring name(longest_path, L'\0');
  name.resize(::GetModuleFileNameW(module, name.data(), longest_path));
  return fs::path(name).parent_path();
}

}  // namespace

fs::path home_folder() {
  if (auto home = environment("USERPROFILE")) return utf8_path(*home);
  fail<IoError>("cannot find the home folder. Set USERPROFILE.");
}

int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (::GetProcessAffinityMask(::GetCurrentProcess(), &own, &all) && own != all && own != 0) {
    return std::popcount(own);
  }
  return std::max(1, static_cast<int>(::GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)));
}

HostMemory host_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  ::GlobalMemoryStatusEx(&status);
  // Windows never promises more than its memory and its page file can hold.
  return {.total = status.ullTotalPhys,
          .available = std::min(status.ullAvailPhys, status.ullAvailPageFile)};
}

std::string processor_name() {
  std::array<char, 256> name{};
  auto size = static_cast<DWORD>(name.size());
  const LSTATUS status =
      ::RegGetValueA(HKEY_LOCAL_MACHINE, R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)",
                     "ProcessorNameString", RRF_RT_REG_SZ, nullptr, name.data(), &size);
  return status == ERROR_SUCCESS ? name.data() : "CPU";
}

bool stdin_is_terminal() { return is_console(STD_INPUT_HANDLE); }
bool stderr_is_terminal() { return is_console(STD_ERROR_HANDLE); }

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
  const fs::path path = utf8_path(name);
  std::error_code ignored;
  // Windows has no search path inside a DLL, so what comes with Weft is looked for beside it.
  fs::path whole = path.has_parent_path() ? fs::absolute(path, ignored) : own_folder() / path;
  // These flags keep the working folder out of the search.
  constexpr DWORD usual = LOAD_LIBRARY_SEARCH_DEFAULT_DIRS;
  HMODULE handle = ::LoadLibraryExW(whole.make_preferred().c_str(), nullptr,
                                    usual | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR);
  if (handle == nullptr && !path.has_parent_path()) {
    handle = ::LoadLibraryExW(path.c_str(), nullptr, usual);
  }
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

std::optional<FileLock> FileLock::try_take(const fs::path& path) {
  FileLock lock;
  lock.handle_ = open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS);
  OVERLAPPED from_start{};
  constexpr DWORD at_once = LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY;
  if (::LockFileEx(lock.handle_.get(), at_once, 0, MAXDWORD, MAXDWORD, &from_start)) return lock;
  if (::GetLastError() != ERROR_LOCK_VIOLATION) fail_with_last_error("lock", path);
  return std::nullopt;
}

}  // namespace weft::os
