#include "io/draft_folder.h"

#include <algorithm>
#include <vector>

#include "core/atomic_file.h"
#include "core/format.h"
#include "core/writing.h"
#include "io/files.h"

namespace weft::io {

namespace fs = std::filesystem;

DraftFolder::DraftFolder(std::string_view operation, const fs::path& target)
    : operation_(operation), target_(target) {
  if (target.empty()) {
    fail<ValueError>("{}: the folder's name is empty. Give a new folder.", operation_);
  }
  try {
    target_ = fs::weakly_canonical(fs::absolute(target));
    if (!target_.has_filename()) target_ = target_.parent_path();
    require_vacant();
    // A folder that is there is kept: it may be a mount point, or someone's working folder.
    draft_ = os::draft_path_in(is_folder(target_) ? target_ : target_.parent_path());
    fs::create_directories(draft_);
  } catch (const fs::filesystem_error& error) {
    fail_with(error.code());
  }
}

DraftFolder::~DraftFolder() {
  std::error_code ignored;
  fs::remove_all(draft_, ignored);
}

void DraftFolder::commit() const {
  try {
    require_vacant();
    if (draft_.parent_path() == target_) {
      move_files_up();
    } else {
      fs::rename(draft_, target_);
    }
  } catch (const fs::filesystem_error& error) {
    fail_with(error.code());
  }
  os::send_to_disk(draft_.parent_path());
}

/// What a killed run left behind does not stand in the way of the next.
void DraftFolder::require_vacant() const {
  if (!fs::exists(target_)) return;
  if (!is_folder(target_) || !std::ranges::all_of(fs::directory_iterator(target_), os::is_draft)) {
    fail<IoError>("{}: {} is there already. Give a new or an empty folder.", operation_,
                  target_.string());
  }
}

/// The config goes last, since without it nothing takes the folder for a model.
void DraftFolder::move_files_up() const {
  std::vector<fs::path> files(fs::directory_iterator(draft_), {});
  std::ranges::partition(files, [](const fs::path& f) { return f.filename() != "config.json"; });
  for (const fs::path& path : files) fs::rename(path, target_ / path.filename());
}

void DraftFolder::fail_with(std::error_code error) const {
  fail<IoError>("{}: cannot write {}: {}.", operation_, target_.string(), error.message());
}

}  // namespace weft::io
