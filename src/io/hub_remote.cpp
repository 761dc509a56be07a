#include "io/hub_remote.h"

#include <utility>

#include "core/format.h"
#include "core/log.h"
#include "io/download.h"
#include "io/files.h"
#include "io/hub_answer.h"
#include "io/retries.h"
#include "io/url.h"

namespace weft::hub {

namespace fs = std::filesystem;
using io::http::Response;

Repository::Remote::Remote(std::string_view name, Options options)
    : name_(name),
      options_(std::move(options)),
      settings_(Settings::from_environment()),
      cache_(settings_.cache, name, settings_.makes_links),
      client_(settings_.endpoint, settings_.credentials) {
  if (!io::stays_inside(options_.revision)) {
    fail<IoError>("{}: \"{}\" is not a branch, tag or commit.", name_, options_.revision);
  }
  if (settings_.offline) {
    offline_reason_ = "HF_HUB_OFFLINE is set. Unset it to download.";
    commit_ = cache_.commit_of(options_.revision).value_or("");
  } else if (is_commit_hash(options_.revision)) {
    commit_ = options_.revision;
  }
}

std::optional<fs::path> Repository::Remote::find(std::string_view file) try {
  if (accepted_.contains(file) && io::is_file(folder() / file)) return folder() / file;
  Condition condition = examine(file);
  if (condition == Condition::missing && is_known_absent(file)) return std::nullopt;
  if (condition != Condition::sound && offline_reason_.empty()) {
    condition = refresh(file, condition);
  }
  if (!accept(file, condition)) return std::nullopt;
  return folder() / file;
} catch (const fs::filesystem_error& error) {
  fail<IoError>("Cannot write to the model cache at {}: {}. Point HF_HOME at a writable folder.",
                error.path1().string(), error.code().message());
}

bool Repository::Remote::distrust_markers() {
  trusts_markers_ = false;
  return std::exchange(used_marker_, false);
}

Condition Repository::Remote::examine(std::string_view file) const {
  return commit_.empty() ? Condition::missing : cache_.examine(commit_, file);
}

bool Repository::Remote::is_known_absent(std::string_view file) {
  if (!trusts_markers_ || commit_.empty() || !cache_.is_marked_absent(commit_, file)) return false;
  used_marker_ = true;
  return true;
}

/// Decides on a file when the hub can do no more for it.
bool Repository::Remote::accept(std::string_view file, Condition condition) {
  if (condition == Condition::missing) return false;
  const std::string path = (folder() / file).string();
  if (condition == Condition::damaged) {
    fail<IoError>("{} is damaged, and cannot be downloaded again. {}", path,
                  offline_reason_.empty() ? "The hub lacks it, so delete it." : offline_reason_);
  }
  if (condition == Condition::suspect) {
    log(LogLevel::warning, weft::format("{} may be damaged: it fails its checksum.", path));
  }
  accepted_.emplace(file);
  return true;
}

/// Asks the hub, and downloads the file if the cache needs it. Returns its new condition.
Condition Repository::Remote::refresh(std::string_view file, Condition condition) {
  const bool is_usable = condition == Condition::suspect || condition == Condition::unchecked;
  const bool has_copy = is_usable || (condition == Condition::missing && cache_can_answer(file));
  const Response answer = ask_about(file, !has_copy);

  // An answer that names no commit may come from a hotel's login page.
  const bool names_commit = !commit_.empty() || answer.headers.contains("x-repo-commit");
  const bool is_denied = denies_file(answer) && (names_commit || !has_copy);
  if (!is_denied && !(describes_file(answer) && names_commit)) {
    if (is_usable) return condition;
    fall_back_on_cache(answer);
    return examine(file);
  }
  hub_answered_ = true;
  const bool was_pinned = !commit_.empty();
  if (answer.headers.contains("x-repo-commit")) {
    pin_commit(answer, file);
    cache_.set_absent(commit_, file, is_denied);
  }
  if (!was_pinned) condition = examine(file);
  if (is_denied || condition == Condition::sound) return condition;
  store(file, answer);
  return Condition::sound;
}

/// Once the hub has answered, going on without it would pass off unfetched files as absent.
bool Repository::Remote::cache_can_answer(std::string_view file) const {
  const auto known = hub_answered_ ? std::nullopt : cache_.commit_of(options_.revision);
  return known && io::is_file(cache_.snapshot(*known) / file);
}

Response Repository::Remote::ask_about(std::string_view file, bool is_patient) {
  for (io::Retries retries;;) {
    Response redirects;  // the hub may say on a redirect what its target does not repeat
    const auto on_redirect = [&](const Response& redirect) {
      for (const auto& header : redirect.headers) {
        if (header.first.starts_with("x-")) redirects.headers.insert(header);
      }
      return !describes_file(redirect);
    };
    Response answer = client_.send({.url = url_of(file),
                                    .timeout_seconds = settings_.metadata_timeout_seconds,
                                    .on_redirect = on_redirect});
    redirects.headers.merge(answer.headers);  // the earlier word counts
    answer.headers = std::move(redirects.headers);
    if (!is_patient || !answer.is_transient() || !retries.pause(answer, [&] { report({file}); })) {
      return answer;
    }
  }
}

void Repository::Remote::fall_back_on_cache(const Response& answer) {
  const std::string reason = explain(answer, settings_, name_, options_.revision);
  const auto known = hub_answered_ ? std::nullopt : cache_.commit_of(options_.revision);
  if (!known) throw IoError(reason);
  commit_ = *known;
  offline_reason_ = reason;
  log(LogLevel::warning, weft::format("Using the cached copy of {}: {} gave no update ({}).", name_,
                                      settings_.endpoint, answer.describe()));
}

void Repository::Remote::pin_commit(const Response& answer, std::string_view file) {
  const std::string commit = commit_of(answer, url_of(file));
  if (commit_.empty()) {
    commit_ = commit;
    cache_.set_commit_of(options_.revision, commit_);
  } else if (commit != commit_) {
    fail<IoError>("{} was answered from another commit, {}. Check HF_ENDPOINT and any proxy.",
                  url_of(file), commit);
  }
}

void Repository::Remote::store(std::string_view file, const Response& answer) {
  const std::string url = url_of(file);
  const std::string etag = etag_of(answer, url);
  const io::FileFacts facts = facts_of(answer, etag);
  const fs::path pointer = folder() / file;
  const auto on_progress = [&](uint64_t done) {
    if (done != facts.size) report({file, done, facts.size.value_or(0)});
  };

  const os::FileLock lock = wait_for_blob(etag, on_progress);
  if (facts.hold_for(pointer)) return cache_.stamp(commit_, file);
  if (io::is_file(pointer)) {
    log(LogLevel::warning,
        weft::format("{} is not the hub's file, and is downloaded again.", pointer.string()));
  }
  const bool is_new_blob = !facts.hold_for(cache_.blob(etag));
  if (is_new_blob) {
    io::download_file(client_, {.url = url,
                                .target = cache_.blob(etag),
                                .facts = facts,
                                .timeout_seconds = settings_.download_timeout_seconds,
                                .on_progress = on_progress});
  }
  cache_.link(commit_, file, etag, is_new_blob);
  cache_.stamp(commit_, file);
  const uint64_t size = fs::file_size(pointer);
  if (is_new_blob) report({file, size, size});
}

/// Reports the progress of the process that holds the lock, so the wait can be seen and cancelled.
os::FileLock Repository::Remote::wait_for_blob(
    std::string_view etag, const std::function<void(uint64_t)>& on_progress) const {
  constexpr std::chrono::milliseconds between_tries(100);
  for (;;) {
    if (auto lock = cache_.try_lock_blob(etag)) return *std::move(lock);
    std::error_code none;
    const uint64_t done = fs::file_size(io::partial_path(cache_.blob(etag)), none);
    io::sleep_watchfully(between_tries, [&] { on_progress(none ? 0 : done); });
  }
}

void Repository::Remote::report(const Progress& progress) const {
  if (options_.on_progress && !options_.on_progress(progress)) {
    fail<Cancelled>("The download of {} from {} was cancelled.", progress.file, name_);
  }
}

std::string Repository::Remote::url_of(std::string_view file) const {
  return weft::format("{}/{}/resolve/{}/{}", settings_.endpoint, name_,
                      io::http::escape(commit_.empty() ? options_.revision : commit_),
                      io::http::escape(file, "/"));
}

void Repository::Remote::fail_missing(std::string_view what, std::string_view advice) const {
  if (!offline_reason_.empty()) {
    fail<IoError>("\"{}\" is no local folder, and the cache at {} lacks its {}. {}", name_,
                  settings_.cache.string(), what, offline_reason_);
  }
  if (commit_.empty()) {
    fail<IoError>(
        "\"{}\" is no local folder, and its {} was not found at {} under revision \"{}\". Check "
        "the spelling.",
        name_, what, settings_.endpoint, options_.revision);
  }
  fail<IoError>("{} has no {}.{}", name_, what, advice);
}

}  // namespace weft::hub
