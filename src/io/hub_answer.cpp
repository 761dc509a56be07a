#include "io/hub_answer.h"

#include "core/format.h"
#include "core/parse.h"
#include "io/ascii.h"
#include "io/hub_cache.h"
#include "io/retries.h"

namespace weft::hub {
namespace {

namespace http = io::http;

std::string linked_or(const http::Response& answer, std::string_view linked,
                      std::string_view plain) {
  const std::string value = answer.header(linked);
  return value.empty() ? answer.header(plain) : value;
}

std::string not_a_hub(std::string_view url, std::string_view header) {
  return weft::format(
      "{} did not answer as a Hugging Face hub: it sent no usable {}. Check HF_ENDPOINT and any "
      "proxy.",
      url, header);
}

std::string checked_key(std::string_view key, std::string_view header, std::string_view url) {
  if (!is_cache_key(key)) throw IoError(not_a_hub(url, header));
  return std::string(key);
}

// Refusals that have no error code of their own.
constexpr std::string_view disabled_message = "Access to this resource is disabled.";
constexpr std::string_view bad_token_message = "Invalid credentials in Authorization header";

}  // namespace

bool describes_file(const http::Response& answer) {
  return answer.succeeded() ||
         (answer.failure.empty() && !answer.redirect.empty() &&
          answer.headers.contains("x-linked-size") && answer.headers.contains("x-linked-etag"));
}

/// The hub names what it did not find, and mirrors may send the bare status. But a file that the
/// hub has linked to exists, whatever its storage says.
bool denies_file(const http::Response& answer) {
  const std::string code = answer.header("x-error-code");
  return answer.status == http::not_found &&
         (code == "EntryNotFound" || (code.empty() && !answer.headers.contains("x-linked-etag")));
}

std::string commit_of(const http::Response& answer, std::string_view url) {
  return checked_key(answer.header("x-repo-commit"), "X-Repo-Commit", url);
}

std::string etag_of(const http::Response& answer, std::string_view url) {
  std::string etag = linked_or(answer, "x-linked-etag", "etag");
  if (etag.starts_with("W/")) etag.erase(0, 2);
  return checked_key(io::trim(etag, "\""), "ETag", url);
}

io::FileFacts facts_of(const http::Response& answer, std::string_view etag) {
  const std::string encoding = answer.header("content-encoding");
  const bool length_is_files = answer.succeeded() && (encoding.empty() || encoding == "identity");
  io::FileFacts facts{.size = parse_integer<uint64_t>(
                          length_is_files ? linked_or(answer, "x-linked-size", "content-length")
                                          : answer.header("x-linked-size"))};
  // The storage's own ETag is a hash of another kind.
  if (!answer.left_home || answer.headers.contains("x-linked-etag")) {
    facts.checksum = io::FileChecksum::from_etag(etag);
  }
  return facts;
}

std::string explain(const http::Response& answer, const Settings& settings,
                    std::string_view repository, std::string_view revision) {
  const std::string& hub = settings.endpoint;
  const std::string code = answer.header("x-error-code");
  const std::string_view log_in = settings.credentials.token.empty()
                                      ? "set HF_TOKEN or run `hf auth login`"
                                      : "check that your token is valid and may read it";
  if (describes_file(answer)) return not_a_hub(hub, "X-Repo-Commit");
  if (code == "GatedRepo") {
    return weft::format("{0} is gated ({3}). Accept its terms at {1}/{0}, and {2}.", repository,
                        hub, log_in, answer.describe());
  }
  if (code == "RevisionNotFound") {
    return weft::format("{} has no revision \"{}\".", repository, revision);
  }
  if (answer.message == disabled_message) {
    return weft::format("{} has been disabled at {}. Use another model.", repository, hub);
  }
  if (answer.message == bad_token_message) {
    return weft::format("{} does not accept the token. Renew HF_TOKEN, or run `hf auth login`.",
                        hub);
  }
  if (answer.status == http::too_many_requests) {
    const auto wait = io::wait_asked_by(answer);
    return weft::format("The rate limit of {} holds back \"{}\" ({}). Try again {}{}.", hub,
                        repository, answer.describe(),
                        wait ? weft::format("in {} s", wait->count()) : "in a few minutes",
                        settings.credentials.token.empty() ? ", or set HF_TOKEN" : "");
  }
  if (answer.status == http::unauthorized || answer.status == http::forbidden ||
      answer.status == http::not_found) {
    return weft::format(
        "Model \"{}\" was not found: it is neither a local folder nor a model that {} serves ({}). "
        "Check the spelling; if it is private or gated, {}.",
        repository, hub, answer.describe(), log_in);
  }
  return weft::format("Cannot reach {} for \"{}\" ({}). Check the network, or name a local folder.",
                      hub, repository, answer.describe());
}

}  // namespace weft::hub
