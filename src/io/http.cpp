#include "io/http.h"

#include <curl/curl.h>

#include <array>
#include <exception>

#include "core/format.h"
#include "core/os.h"
#include "io/ascii.h"
#include "io/files.h"

namespace weft::io::http {
namespace {

constexpr int most_redirects = 10;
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
    curl_easy_setopt(curl_, CURLOPT_NOPROGRESS, request_.on_tick ? 0L : 1L);

    const CURLcode code = curl_easy_perform(curl_);
    if (code != CURLE_OK) {
      response_.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
    }
    char* redirect = nullptr;
    curl_easy_getinfo(curl_, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    curl_easy_reset(curl_);  // drops the pointers to this frame, and keeps the connection
    if (thrown_) std::rethrow_exception(thrown_);
    return response_;
  }

 private:
  template <class Action>
  bool attempt(const Action& action) {
    try {
      if (!thrown_) action();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return !thrown_;
  }

  template <void (Exchange::*take)(std::string_view)>
  static size_t receive(char* data, size_t /*item_size*/, size_t size, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt([&] { (exchange.*take)({data, size}); }) ? size : 0;
  }

  static int tick(void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    auto& exchange = *static_cast<Exchange*>(self);
    return exchange.attempt(exchange.request_.on_tick) ? 0 : 1;
  }

  void add_header(std::string_view line) {
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &response_.status);
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    response_.headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }

  void add_body(std::string_view bytes) {
    if (response_.succeeded()) request_.on_body(response_, bytes);
  }

  CURL* curl_;
  const Request& request_;
  Response response_;
  std::exception_ptr thrown_;
};

}  // namespace

std::string Response::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::describe() const {
  return failure.empty() ? weft::format("HTTP status {}", status) : failure;
}

Client::Client(const std::string& token_url, std::string token)
    : handle_(new_handle(), curl_easy_cleanup),
      token_origin_(origin_of(token_url).value_or("")),
      token_(std::move(token)) {}

Response Client::send(const Request& request) {
  std::string url = request.url;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    Response response = send_to(url, request);
    if (response.redirect.empty() || (request.on_redirect && !request.on_redirect(response))) {
      return response;
    }
    url = response.redirect;
  }
  fail<IoError>("{} redirects more than {} times.", request.url, most_redirects);
}

Response Client::send_to(const std::string& url, const Request& request) {
  const auto origin = origin_of(url);
  if (!origin) fail<IoError>("{} leads to \"{}\", which is not an HTTP address.", request.url, url);

  CURL* curl = handle_.get();
  set_connection_options(curl, request.timeout_seconds);
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  curl_easy_setopt(curl, CURLOPT_ACCEPT_ENCODING, "identity");  // sizes and ranges count file bytes
  if (request.first_byte > 0) {
    curl_easy_setopt(curl, CURLOPT_RANGE, weft::format("{}-", request.first_byte).c_str());
  }
  if (!token_.empty() && origin == token_origin_) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token_.c_str());
  }
  return Exchange(curl, request).perform();
}

std::optional<std::string> origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return std::string(text != nullptr ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return std::nullopt;
  return weft::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT));
}

std::string escape(std::string_view text, std::string_view keep) {
  std::string escaped;
  for (const char c : text) {
    const bool is_plain =
        is_name_character(c) || c == '~' || keep.find(c) != std::string_view::npos;
    escaped +=
        is_plain ? std::string(1, c) : weft::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return escaped;
}

}  // namespace weft::io::http
