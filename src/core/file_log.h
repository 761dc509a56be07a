#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace weft {

/// Collects the files of a model that this thread finds while it lives. With them alone, the model
/// loads again.
class FileLog {
 public:
  FileLog();
  ~FileLog();
  FileLog(const FileLog&) = delete;
  FileLog& operator=(const FileLog&) = delete;

  /// `name` is the file's within the model's folder.
  static void note(std::string_view name, const std::filesystem::path& path);

  const std::map<std::string, std::filesystem::path>& files() const { return files_; }

 private:
  FileLog* outer_;
  std::map<std::string, std::filesystem::path> files_;
};

}  // namespace weft
