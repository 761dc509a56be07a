#include "io/url.h"

#include <curl/curl.h>

#include <memory>

#include "core/format.h"
#include "io/ascii.h"

namespace weft::io::http {
namespace {

/// Read by the parser that libcurl connects by, so the two cannot disagree about the host.
class ParsedUrl {
 public:
  explicit ParsedUrl(const std::string& url) { set(CURLUPART_URL, url.c_str()); }

  /// Empty if the URL lacks it, or is no URL.
  std::string get(CURLUPart part, unsigned flags = 0) const {
    char* text = nullptr;
    curl_url_get(handle_.get(), part, &text, flags);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return text != nullptr ? text : "";
  }

  void set(CURLUPart part, const char* text) { curl_url_set(handle_.get(), part, text, 0); }

 private:
  std::unique_ptr<CURLU, void (*)(CURLU*)> handle_{curl_url(), curl_url_cleanup};
};

}  // namespace

std::optional<std::string> origin_of(const std::string& url) {
  const ParsedUrl parsed(url);
  const std::string scheme = parsed.get(CURLUPART_SCHEME);
  const std::string host = lower_case(parsed.get(CURLUPART_HOST));
  if ((scheme != "http" && scheme != "https") || host.empty()) return std::nullopt;
  return weft::format("{}://{}:{}", scheme, host, parsed.get(CURLUPART_PORT, CURLU_DEFAULT_PORT));
}

std::string take_login(std::string& url) {
  ParsedUrl parsed(url);
  const std::string user = parsed.get(CURLUPART_USER, CURLU_URLDECODE);
  const std::string password = parsed.get(CURLUPART_PASSWORD, CURLU_URLDECODE);
  if (user.empty() && password.empty()) return "";
  parsed.set(CURLUPART_USER, nullptr);
  parsed.set(CURLUPART_PASSWORD, nullptr);
  url = parsed.get(CURLUPART_URL);
  return user + ':' + password;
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
