#include "core/file_log.h"

#include <utility>

namespace weft {
namespace {

thread_local FileLog* current_file_log = nullptr;

}  // namespace

FileLog::FileLog() : outer_(std::exchange(current_file_log, this)) {}
FileLog::~FileLog() { current_file_log = outer_; }

void FileLog::note(std::string_view name, const std::filesystem::path& path) {
  if (current_file_log != nullptr) current_file_log->files_.emplace(name, path);
}

}  // namespace weft
