#include "io/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <exception>

#include "core/format.h"
#include "core/interrupt.h"
#include "core/os.h"
#include "io/ascii.h"
#include "io/files.h"
#include "io/url.h"

namespace weft::io::http {
namespace {

constexpr int most_redirects = 20;
constexpr long receive_buffer_size = 512L * 1024;

CURL* new_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) fail<IoError>("libcurl could not start.");
  return handle;
}

/// libcurl's built-in default may point into the prefix where it was built, so it comes last.
std::optional<std::string> certificate_bundle() {
  for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
    if (auto path = os::environment(variable)) return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (is_file(path)) return path;
  }
  return std::nullopt;
}

void set_connection_options(CURL* curl, long timeout_seconds) {
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "weft");
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, receive_buffer_size);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout_seconds);
  if (const auto bundle = certificate_bundle()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, bundle->c_str());
  }
  if (const auto folder = os::environment("SSL_CERT_DIR")) {
    curl_easy_setopt(curl, CURLOPT_CAPATH, folder->c_str());
  }
}

/// libcurl reads the usual proxy variables, but for HTTP_PROXY, which a CGI script's caller can
/// set.
void set_plain_http_proxy(CURL* curl) {
  if (os::environment("http_proxy") || os::environment("REQUEST_METHOD")) return;
  if (const auto proxy = os::environment("HTTP_PROXY")) {
    curl_easy_setopt(curl, CURLOPT_PROXY, proxy->c_str());
  }
}

void set_credentials(CURL* curl, const Credentials& credentials) {
  if (!credentials.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, credentials.token.c_str());
  } else if (!credentials.login.empty()) {
    curl_easy_setopt(curl, CURLOPT_USERPWD, credentials.login.c_str());
  }
}

Response lasting_failure(std::string failure) {
  return {.failure = std::move(failure), .is_lasting = true};
}

/// One request and its response. Exceptions must not cross libcurl, so they wait in `thrown_`.
class Exchange {
 public:
  Exchange(CURL* curl, const Request& request) : curl_(curl), request_(request) {}

  Response perform() {
    std::array<char, CURL_ERROR_SIZE> detail{};
    curl_easy_setopt(curl_, CURLOPT_ERRORBUFFER, detail.data());
    curl_easy_setopt(curl_, CURLOPT_HEADERFUNCTION, &receive<&Exchange::add_header>);
    curl_easy_setopt(curl_, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, &receive<&Exchange::add_body>);
    curl_easy_setopt(curl_, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(curl_, CURLOPT_XFERINFOFUNCTION, &tick);
    curl_easy_setopt(curl_, CURLOPT_XFERINFODATA, this);
    curl_easy_setopt(curl_, CURLOPT_NOPROGRESS, 0L);

    const CURLcode code = curl_easy_perform(curl_);
    if (code != CURLE_OK && !skipped_body_) {
      response_.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
      response_.is_lasting = code == CURLE_PEER_FAILED_VERIFICATION ||
                             code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT;
    }
    char* redirect = nullptr;
    curl_easy_getinfo(curl_, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    curl_easy_reset(curl_);  // drops the pointers to this frame, and keeps the connection
    if (thrown_) std::rethrow_exception(thrown_);
    return response_;
  }

 private:
  /// Returns whether to go on.
  template <class Action>
  bool attempt(const Action& action) {
    try {
      return !thrown_ && action();
    } catch (...) {
      thrown_ = std::current_exception();
      return false;
    }
  }

  template <bool (Exchange::*take)(std::string_view)>
  static size_t receive(char* data, size_t /*item_size*/, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { return (exchange.*take)({data, size}); }) ? size : 0;
  }

  static int tick(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& exchange = *static_cast<Exchange*>(self);
    const auto look_up = [&] {
      check_interrupt();
      if (exchange.request_.on_tick) exchange.request_.on_tick();
      return true;
    };
    return exchange.attempt(look_up) ? 0 : 1;
  }

  bool add_header(std::string_view line) {
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
    if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return true;
  }

  /// The body of a refusal or a redirect is read only to keep the connection, and may be endless.
  bool add_body(std::string_view bytes) {
    constexpr size_t most_unwanted_bytes = size_t{64} << 10;
    if (response_.succeeded()) return request_.on_body(response_, bytes);
    unwanted_bytes_ += bytes.size();
    skipped_body_ = unwanted_bytes_ > most_unwanted_bytes;
    return !skipped_body_;
  }

  CURL* curl_;
  const Request& request_;
  Response response_;
  std::exception_ptr thrown_;
  size_t unwanted_bytes_ = 0;
  bool skipped_body_ = false;
};

}  // namespace

std::string Response::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::describe() const {
  if (!failure.empty()) return failure;
  return weft::format("HTTP status {}{}{}", status, message.empty() ? "" : ": ", message);
}

Client::Client(const std::string& home_url, Credentials credentials)
    : handle_(new_handle(), curl_easy_cleanup),
      home_(origin_of(home_url).value_or("")),
      credentials_(std::move(credentials)) {}

Response Client::send(const Request& request) {
  std::string url = request.url;
  bool is_home = true;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    // The address is not quoted, since it may hold a signature or a token.
    const auto origin = origin_of(url);
    if (!origin) return lasting_failure("a redirect's target is not an HTTP address");
    is_home = is_home && origin == home_;
    Response response = send_to(url, request, is_home);
    if (response.redirect.empty() || (request.on_redirect && !request.on_redirect(response))) {
      return response;
    }
    url = response.redirect;
  }
  return lasting_failure(weft::format("it redirects more than {} times", most_redirects));
}

Response Client::send_to(const std::string& url, const Request& request, bool is_home) {
  CURL* curl = handle_.get();
  set_connection_options(curl, request.timeout_seconds);
  if (lower_case(url).starts_with("http:")) set_plain_http_proxy(curl);
  if (is_home) set_credentials(curl, credentials_);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");  // sizes and ranges count file bytes
  if (request.first_byte > 0) {
    curl_easy_setopt(curl, CURLOPT_RANGE, weft::format("{}-", request.first_byte).c_str());
  }
  Response response = Exchange(curl, request).perform();
  response.failure = printable(response.failure);
  response.message = printable(response.header("x-error-message"));
  response.left_home = !is_home;
  return response;
}

/// A server's words may echo the token, or steer a terminal.
std::string Client::printable(std::string text) const {
  constexpr size_t longest = 300;
  const std::string& token = credentials_.token;
  for (size_t at = 0; !token.empty() && (at = text.find(token, at)) != std::string::npos; ++at) {
    std::fill_n(&text[at], token.size(), '*');
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text.substr(0, longest);
}

}  // namespace weft::io::http
