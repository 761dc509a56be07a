#pragma once

#include <filesystem>
#include <string_view>

namespace weft::io {

/// A model's folder that is filled under another name, and removed unless it is committed.
class DraftFolder {
 public:
  /// `target` is new or an empty folder. Errors begin with `operation`, which must outlive this.
  DraftFolder(std::string_view operation, const std::filesystem::path& target);
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder();

  std::filesystem::path file(std::string_view name) const { return draft_ / name; }

  void commit() const;

 private:
  void require_vacant() const;
  void move_files_up() const;
  [[noreturn]] void fail_with(std::error_code error) const;

  std::string_view operation_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
};

}  // namespace weft::io
