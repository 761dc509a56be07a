#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weft::io::http {

struct Response {
  long status = 0;
  std::map<std::string, std::string, std::less<>> headers;  ///< Names are in lower case.
  std::string redirect;  ///< The absolute URL that a redirect points to.
  std::string failure;   ///< Why the exchange broke off; empty when it did not.

  /// Empty when absent.
  std::string header(std::string_view name) const;

  bool succeeded() const { return failure.empty() && status / 100 == 2; }

  /// Whether the same request may do better later.
  bool is_transient() const {
    return !failure.empty() || status == 408 || status == 429 || status >= 500;
  }

  /// The failure, or else the status.
  std::string describe() const;
};

struct Request {
  std::string url;
  long timeout_seconds = 0;  ///< The longest wait for a connection or for the next byte.
  uint64_t first_byte = 0;

  /// Takes each part of a successful body. Without it the request is a HEAD. It may throw.
  std::function<void(const Response&, std::string_view)> on_body = {};

  /// Called at least once a second, also while nothing arrives. It may throw.
  std::function<void()> on_tick = {};

  /// Sees each redirect, and returns whether to follow it. Without it all are followed.
  std::function<bool(const Response&)> on_redirect = {};
};

/// Sends requests one at a time, and keeps connections open between them.
class Client {
 public:
  /// `token` is sent only to the scheme, host and port of `token_url`, redirects included.
  Client(const std::string& token_url, std::string token);

  Response send(const Request& request);

 private:
  Response send_to(const std::string& url, const Request& request);

  std::unique_ptr<void, void (*)(void*)> handle_;
  std::string token_origin_;
  std::string token_;
};

/// "scheme://host:port"; nothing unless `url` is an HTTP or HTTPS URL.
std::optional<std::string> origin_of(const std::string& url);

/// Percent-encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string escape(std::string_view text, std::string_view keep = "");

}  // namespace weft::io::http
