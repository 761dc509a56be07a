#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <memory>

#include "core/os.h"
#include "core/system.h"

namespace weft::os {
namespace {

/// As UTF-8. Half of a surrogate pair, which Windows allows, becomes U+FFFD.
std::string from_wide(const wchar_t* text) {
  const auto length = static_cast<int>(std::wcslen(text));
  std::string bytes(size_t{3} * length, '\0');
  bytes.resize(::WideCharToMultiByte(CP_UTF8, 0, text, length, bytes.data(),
                                     static_cast<int>(bytes.size()), nullptr, nullptr));
  return bytes;
}

}  // namespace

std::optional<std::string> environment(const char* name) {
  // getenv would give the system's legacy encoding, and lose the letters that it lacks.
  const std::wstring wide_name = std::filesystem::path(name).wstring();
  std::wstring value(::GetEnvironmentVariableW(wide_name.c_str(), nullptr, 0), L'\0');
  ::GetEnvironmentVariableW(wide_name.c_str(), value.data(), static_cast<DWORD>(value.size()));
  if (value[0] == L'\0') return std::nullopt;
  return from_wide(value.c_str());
}

std::string system_name() {
  return "Windows " + environment("PROCESSOR_ARCHITECTURE").value_or("");
}

std::vector<std::string> environment_entries() {
  const std::shared_ptr<wchar_t> block(::GetEnvironmentStringsW(), ::FreeEnvironmentStringsW);
  std::vector<std::string> entries;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != L'\0';
       entry += std::wcslen(entry) + 1) {
    entries.push_back(from_wide(entry));
  }
  return entries;
}

std::FILE* open_to_read(const std::filesystem::path& path) {
  return ::_wfopen(path.c_str(), L"rb");
}

void use_utf8_streams() {
  // The universal C runtime then reads narrow paths as UTF-8. The older one refuses this.
  std::setlocale(LC_CTYPE, ".UTF8");
  // In text mode, input ends at the byte 0x1a, and UTF-16 loses bytes.
  if (!stdin_is_terminal()) ::_setmode(::_fileno(stdin), _O_BINARY);

  // The progress bar erases its line with an escape sequence.
  HANDLE errors = ::GetStdHandle(STD_ERROR_HANDLE);
  if (DWORD mode = 0; ::GetConsoleMode(errors, &mode)) {
    ::SetConsoleMode(errors, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }

  // The console outlives the program.
  static const UINT input_page = ::GetConsoleCP();
  static const UINT output_page = ::GetConsoleOutputCP();
  ::SetConsoleCP(CP_UTF8);
  ::SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(nullptr);
    ::SetConsoleCP(input_page);
    ::SetConsoleOutputCP(output_page);
  });
}

}  // namespace weft::os
