#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace weft::io::http {

inline constexpr long partial_content = 206;
inline constexpr long unauthorized = 401;
inline constexpr long forbidden = 403;
inline constexpr long not_found = 404;
inline constexpr long request_timeout = 408;
inline constexpr long range_refused = 416;
inline constexpr long too_many_requests = 429;

struct Response {
  long status = 0;
  std::map<std::string, std::string, std::less<>> headers;  ///< Names are in lower case.
  std::string redirect;     ///< The absolute URL that a redirect points to.
  std::string failure;      ///< Why the exchange broke off; empty when it did not.
  std::string message;      ///< The server's own reason for a refusal, made fit to print.
  bool is_lasting = false;  ///< The failure is one that no retry cures, such as a bad certificate.
  bool left_home = false;   ///< A redirect led away from the client's own origin.

  /// Empty when absent.
  std::string header(std::string_view name) const;

  bool succeeded() const { return failure.empty() && status / 100 == 2; }

  bool is_busy() const {
    return status == request_timeout || status == too_many_requests || status / 100 == 5;
  }

  /// Whether the same request may do better later.
  bool is_transient() const { return failure.empty() ? is_busy() : !is_lasting; }

  /// The failure, or else the status and the message. It holds no secret.
  std::string describe() const;
};

struct Request {
  std::string url;
  long timeout_seconds = 0;  ///< The longest wait for a connection or for the next byte.
  uint64_t first_byte = 0;

  /// Takes each part of a successful body, and returns whether it wants more. Without it the
  /// request is a HEAD. It may throw.
  std::function<bool(const Response&, std::string_view)> on_body = {};

  /// Called at least once a second, also while nothing arrives. It may throw.
  std::function<void()> on_tick = {};

  /// Sees each redirect, and returns whether to follow it. Without it all are followed.
  std::function<bool(const Response&)> on_redirect = {};
};

struct Credentials {
  std::string token;
  std::string login;  ///< "USER:PASSWORD", for when there is no token.
};

/// Sends requests one at a time, and keeps connections open between them.
class Client {
 public:
  /// `credentials` go only to the scheme, host and port of `home_url`. Once a redirect has left
  /// them, they are not sent again: another server does not choose what is asked in our name.
  Client(const std::string& home_url, Credentials credentials);

  Response send(const Request& request);

 private:
  Response send_to(const std::string& url, const Request& request, bool is_home);
  std::string printable(std::string text) const;

  std::unique_ptr<void, void (*)(void*)> handle_;
  std::string home_;
  Credentials credentials_;
};

}  // namespace weft::io::http
