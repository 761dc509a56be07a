#include "io/hub_remote.h"

#include <charconv>

#include "core/format.h"
#include "core/log.h"
#include "io/ascii.h"
#include "io/download.h"
#include "io/files.h"

namespace weft::hub {
namespace {

namespace fs = std::filesystem;
using io::http::Response;

constexpr long unauthorized = 401;
constexpr long forbidden = 403;
constexpr long not_found = 404;

/// A large file is described by the redirect to its storage, in "x-linked-" headers.
bool describes_file(const Response& response) {
  return response.succeeded() ||
         (!response.redirect.empty() && response.headers.contains("x-linked-size"));
}

/// The hub names what it did not find; mirrors may send the bare status.
bool denies_file(const Response& response) {
  const std::string code = response.header("x-error-code");
  return response.status == not_found && (code.empty() || code == "EntryNotFound");
}

std::string linked_or(const Response& response, std::string_view linked, std::string_view plain) {
  return response.header(response.headers.contains(linked) ? linked : plain);
}

std::string checked_key(std::string_view key, std::string_view header, const std::string& url) {
  if (!is_cache_key(key)) {
    fail<IoError>(
        "{} did not answer as a Hugging Face hub: it sent no usable {}. Check HF_ENDPOINT and any "
        "proxy.",
        url, header);
  }
  return std::string(key);
}

std::string etag_of(const Response& response, const std::string& url) {
  std::string etag = linked_or(response, "x-linked-etag", "etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  return checked_key(io::trim(etag, "\""), "ETag", url);
}

uint64_t size_of(const Response& response, const std::string& url) {
  const std::string text = linked_or(response, "x-linked-size", "content-length");
  uint64_t size = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), size).ec != std::errc()) {
    fail<IoError>("{} did not give the file's size. Check HF_ENDPOINT and any proxy.", url);
  }
  return size;
}

}  // namespace

Repository::Remote::Remote(std::string_view name, Options options)
    : name_(name),
      options_(std::move(options)),
      settings_(Settings::from_environment()),
      cache_(settings_.cache, name),
      client_(settings_.endpoint, settings_.token) {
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

std::optional<fs::path> Repository::Remote::find(std::string_view file) {
  if (auto path = cached(file)) return path;
  if (!offline_reason_.empty()) return std::nullopt;
  if (!commit_.empty() && cache_.is_marked_absent(commit_, file)) return std::nullopt;
  try {
    return fetch(file);
  } catch (const fs::filesystem_error& error) {
    fail<IoError>("Cannot write to the model cache at {}: {}. Point HF_HOME at a writable folder.",
                  error.path1().string(), error.code().message());
  }
}

std::optional<fs::path> Repository::Remote::cached(std::string_view file) const {
  if (commit_.empty() || !io::is_file(folder() / file)) return std::nullopt;
  return folder() / file;
}

std::optional<fs::path> Repository::Remote::fetch(std::string_view file) {
  const std::string url = url_of(file);
  const Response answer = ask_about(file);
  if (!describes_file(answer) && !denies_file(answer)) {
    fall_back_on_cache(answer);
    return cached(file);
  }
  hub_answered_ = true;

  const std::string commit = answer.header("x-repo-commit");
  if (commit_.empty() && (describes_file(answer) || !commit.empty())) {
    commit_ = checked_key(commit, "X-Repo-Commit", url);
    cache_.set_commit_of(options_.revision, commit_);
  }
  if (denies_file(answer)) {
    if (!commit.empty()) cache_.mark_absent(commit_, file);
    return std::nullopt;
  }
  if (!cached(file)) store(file, answer);
  return cached(file);
}

Response Repository::Remote::ask_about(std::string_view file) {
  const auto known = hub_answered_ ? std::nullopt : cache_.commit_of(options_.revision);
  const bool cache_can_answer = known && io::is_file(cache_.snapshot(*known) / file);

  Response hub_headers;  // the hub may say on a redirect what its target does not repeat
  const auto on_redirect = [&](const Response& redirect) {
    for (const auto& header : redirect.headers) {
      if (header.first.starts_with("x-")) hub_headers.headers.insert(header);
    }
    return !describes_file(redirect);
  };
  for (io::Retries retries;;) {
    Response response = client_.send({.url = url_of(file),
                                      .timeout_seconds = settings_.metadata_timeout_seconds,
                                      .on_redirect = on_redirect});
    response.headers.merge(hub_headers.headers);
    if (!response.is_transient() || cache_can_answer || !retries.pause()) return response;
  }
}

void Repository::Remote::fall_back_on_cache(const Response& response) {
  // Once the hub has answered, going on without it would pass off unfetched files as absent.
  const auto known = hub_answered_ ? std::nullopt : cache_.commit_of(options_.revision);
  if (!known) throw IoError(explain(response));
  commit_ = *known;
  offline_reason_ = explain(response);
  log(LogLevel::warning, weft::format("Using the cached copy of {}: {} gave no update ({}).", name_,
                                      settings_.endpoint, response.describe()));
}

void Repository::Remote::store(std::string_view file, const Response& answer) {
  const std::string url = url_of(file);
  const std::string etag = etag_of(answer, url);
  const uint64_t size = size_of(answer, url);
  const fs::path blob = cache_.blob(etag);

  const os::FileLock lock = cache_.lock_blob(etag);
  if (cached(file)) return;  // another process held the lock
  const bool have_blob = io::is_file(blob) && fs::file_size(blob) == size;
  if (!have_blob) {
    io::download_file(client_, {.url = url,
                                .target = blob,
                                .size = size,
                                .timeout_seconds = settings_.download_timeout_seconds,
                                .on_progress = [&](uint64_t done) { report({file, done, size}); }});
  }
  cache_.link(commit_, file, etag);
  if (!have_blob) report({file, size, size});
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

std::string Repository::Remote::explain(const Response& response) const {
  const std::string& hub = settings_.endpoint;
  const std::string code = response.header("x-error-code");
  const std::string_view log_in = settings_.token.empty()
                                      ? "set HF_TOKEN or run `hf auth login`"
                                      : "check that your token is valid and may read it";
  if (code == "GatedRepo") {
    return weft::format("{0} is gated. Accept its terms at {1}/{0}, and {2}.", name_, hub, log_in);
  }
  if (code == "RevisionNotFound") {
    return weft::format("{} has no revision \"{}\".", name_, options_.revision);
  }
  if (response.status == unauthorized || response.status == forbidden ||
      response.status == not_found) {
    return weft::format(
        "Model \"{}\" was not found: it is neither a local folder nor a model that {} serves ({}). "
        "Check the spelling; if it is private or gated, {}.",
        name_, hub, response.describe(), log_in);
  }
  return weft::format("Cannot reach {} for \"{}\" ({}). Check the network, or name a local folder.",
                      hub, name_, response.describe());
}

void Repository::Remote::fail_missing(std::string_view what, std::string_view advice) const {
  if (!offline_reason_.empty()) {
    fail<IoError>("\"{}\" is no local folder, and the cache at {} lacks its {}. {}", name_,
                  settings_.cache.string(), what, offline_reason_);
  }
  if (commit_.empty()) {
    fail<IoError>(
        "\"{}\" is no local folder, and its {} was not found at {} under revision \"{}\". Check "
        "the "
        "spelling.",
        name_, what, settings_.endpoint, options_.revision);
  }
  fail<IoError>("{} has no {}.{}", name_, what, advice);
}

}  // namespace weft::hub
