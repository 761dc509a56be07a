#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "io/http.h"
#include "io/hub_cache.h"
#include "io/hub_settings.h"
#include "weft/hub.h"

namespace weft::hub {

/// A repository on the hub. The first answer pins a commit, so its files belong together even if
/// the branch moves between two downloads.
class Repository::Remote {
 public:
  Remote(std::string_view name, Options options);

  std::optional<std::filesystem::path> find(std::string_view file);

  /// The folder of the files found so far.
  std::filesystem::path folder() const { return cache_.snapshot(commit_); }

  /// From now on the hub is asked about files that the cache has marked absent. Returns whether
  /// that can change an earlier answer.
  bool distrust_markers();

  /// Says why `find` gave nothing for `what`; `advice` is added if the model truly lacks it.
  [[noreturn]] void fail_missing(std::string_view what, std::string_view advice) const;

 private:
  Condition examine(std::string_view file) const;
  bool is_known_absent(std::string_view file);
  bool accept(std::string_view file, Condition condition);
  Condition refresh(std::string_view file, Condition condition);
  bool cache_can_answer(std::string_view file) const;
  io::http::Response ask_about(std::string_view file, bool is_patient);
  void fall_back_on_cache(const io::http::Response& answer);
  void pin_commit(const io::http::Response& answer, std::string_view file);
  void store(std::string_view file, const io::http::Response& answer);
  os::FileLock wait_for_blob(std::string_view etag,
                             const std::function<void(uint64_t)>& on_progress) const;
  void report(const Progress& progress) const;
  std::string url_of(std::string_view file) const;

  std::string name_;
  Options options_;
  Settings settings_;
  Cache cache_;
  io::http::Client client_;
  std::string commit_;
  std::string offline_reason_;  ///< Set once only the cache may be used.
  std::set<std::string, std::less<>> accepted_;
  bool hub_answered_ = false;
  bool trusts_markers_ = true;
  bool used_marker_ = false;
};

}  // namespace weft::hub
