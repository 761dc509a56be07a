#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weft::io::http {

/// "scheme://host:port"; nothing unless `url` is an HTTP or HTTPS URL.
std::optional<std::string> origin_of(const std::string& url);

/// Takes "USER:PASSWORD@" out of an HTTP or HTTPS URL, and returns it decoded, without the "@".
std::string take_login(std::string& url);

/// Percent-encodes all but letters, digits, "-._~" and the characters in `keep`.
std::string escape(std::string_view text, std::string_view keep = "");

}  // namespace weft::io::http
