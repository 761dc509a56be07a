// writing.h for Windows, where a new file takes its access rules from its folder.

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <cstring>
#include <vector>

#include "core/writing.h"

namespace weft::os {

namespace fs = std::filesystem;

namespace {

/// One step, as on POSIX. NTFS has had it since Windows 10; older headers lack its names.
bool rename_over_open_file(const fs::path& from, const fs::path& to) {
  constexpr auto rename_with_flags = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);
  constexpr DWORD replace_as_posix_does = 3;
  const size_t name_bytes = to.native().size() * sizeof(wchar_t);
  std::vector<std::byte> bytes(sizeof(FILE_RENAME_INFO) + name_bytes);
  std::memcpy(bytes.data(), &replace_as_posix_does, sizeof replace_as_posix_does);
  std::memcpy(&bytes[offsetof(FILE_RENAME_INFO, FileName)], to.c_str(), name_bytes);
  reinterpret_cast<FILE_RENAME_INFO*>(bytes.data())->FileNameLength =
      static_cast<DWORD>(name_bytes);

  HANDLE file = ::CreateFileW(from.c_str(), DELETE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return false;
  const bool renamed = ::SetFileInformationByHandle(file, rename_with_flags, bytes.data(),
                                                    static_cast<DWORD>(bytes.size())) != 0;
  ::CloseHandle(file);
  return renamed;
}

}  // namespace

std::FILE* create_unnamed(const fs::path& /*folder*/) { return nullptr; }

bool give_name(std::FILE* /*unnamed*/, const fs::path& /*path*/) { return false; }

std::FILE* create_new(const fs::path& path, bool /*is_private*/) {
  // The older C runtime lacks fopen's "x".
  constexpr int readable_and_writable = 0600;
  const int descriptor =
      ::_wopen(path.c_str(), _O_CREAT | _O_EXCL | _O_WRONLY | _O_BINARY | _O_NOINHERIT,
               readable_and_writable);
  if (descriptor < 0) return nullptr;
  std::FILE* stream = ::_fdopen(descriptor, "wb");
  if (stream == nullptr) ::_close(descriptor);
  return stream;
}

std::error_code replace_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (std::error_code ignored; !error || !fs::is_regular_file(to, ignored)) return error;
  // The old file is open. Elsewhere than on NTFS, it has to be moved aside first.
  const bool replaced = rename_over_open_file(from, to) ||
                        ::ReplaceFileW(to.c_str(), from.c_str(), nullptr, 0, nullptr, nullptr) != 0;
  return replaced ? std::error_code() : error;
}

bool may_write(const fs::path& path) {
  constexpr int write_access = 2;
  return ::_waccess(path.c_str(), write_access) == 0;
}

void copy_access(const fs::path& /*original*/, std::FILE* /*file*/) {}

bool send_to_disk(std::FILE* file) { return ::_commit(::_fileno(file)) == 0; }

bool send_to_disk(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return true;  // the file system journals names
  const int descriptor = ::_wopen(path.c_str(), _O_WRONLY | _O_BINARY);
  if (descriptor < 0) return false;
  const bool sent = ::_commit(descriptor) == 0;
  ::_close(descriptor);
  return sent;
}

void reserve_standard_streams() {}  // the C runtime keeps their numbers

}  // namespace weft::os
