#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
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

  /// Says why `find` gave nothing for `what`; `advice` is added if the model truly lacks it.
  [[noreturn]] void fail_missing(std::string_view what, std::string_view advice) const;

 private:
  std::optional<std::filesystem::path> cached(std::string_view file) const;
  std::optional<std::filesystem::path> fetch(std::string_view file);
  io::http::Response ask_about(std::string_view file);
  void fall_back_on_cache(const io::http::Response& response);
  void store(std::string_view file, const io::http::Response& answer);
  void report(const Progress& progress) const;
  std::string url_of(std::string_view file) const;
  std::string explain(const io::http::Response& response) const;

  std::string name_;
  Options options_;
  Settings settings_;
  Cache cache_;
  io::http::Client client_;
  std::string commit_;
  std::string offline_reason_;  ///< Set once only the cache may be used.
  bool hub_answered_ = false;
};

}  // namespace weft::hub
