#include "io/hub_settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/format.h"
#include "core/os.h"
#include "core/utf8_path.h"
#include "io/ascii.h"
#include "io/files.h"
#include "io/url.h"

namespace weft::hub {
namespace {

namespace fs = std::filesystem;

/// Fills in $NAME and ${NAME}, which a container's or an editor's settings leave as they are.
std::string expand_variables(std::string text) {
  constexpr std::string_view name_characters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    const bool is_braced = text[at + 1] == '{';
    const size_t start = at + (is_braced ? 2 : 1);
    const size_t end = std::min(text.find_first_not_of(name_characters, start), text.size());
    const auto value = os::environment(text.substr(start, end - start).c_str());
    const bool expands = value && (!is_braced || text[end] == '}');
    if (expands) text.replace(at, end - at + (is_braced ? 1 : 0), *value);
    at += expands ? value->size() : 1;
  }
  return text;
}

std::optional<fs::path> path_variable(const char* name) {
  auto value = os::environment(name);
  if (!value) return std::nullopt;
  value = expand_variables(*value);
  if (*value == "~") return os::home_folder();
  return value->starts_with("~/") ? os::home_folder() / utf8_path(value->substr(2))
                                  : utf8_path(*value);
}

bool flag_variable(const char* name) {
  const std::string value = io::lower_case(os::environment(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

long timeout_variable(const char* name) {
  constexpr long usual = 10;
  constexpr double longest = 32'767;  // libcurl refuses or wraps longer limits
  const auto value = os::environment(name);
  if (!value || *value == "0") return usual;
  char* end = nullptr;
  const double seconds = std::strtod(value->c_str(), &end);
  if (*end != '\0' || !(seconds > 0)) {
    fail<IoError>("{} must be a positive number of seconds, not \"{}\".", name, *value);
  }
  return static_cast<long>(std::ceil(std::min(seconds, longest)));
}

fs::path home() {
  if (const auto path = path_variable("HF_HOME")) return *path;
  if (const auto path = path_variable("XDG_CACHE_HOME")) return *path / "huggingface";
  return os::home_folder() / ".cache" / "huggingface";
}

fs::path find_cache() {
  if (const auto path = path_variable("HF_HUB_CACHE")) return *path;
  if (const auto path = path_variable("HUGGINGFACE_HUB_CACHE")) return *path;
  return home() / "hub";
}

std::string find_endpoint() {
  std::string value = os::environment("HF_ENDPOINT").value_or("https://huggingface.co");
  // After "?" or "#", the path that is added would be no path.
  if (!io::http::origin_of(value) || value.find_first_of("?#") != std::string::npos) {
    const bool may_hold_secret = value.find_first_of("@?") != std::string::npos;
    fail<IoError>("HF_ENDPOINT must be an http:// or https:// address with no query{}.",
                  may_hold_secret ? "" : weft::format(", not \"{}\"", value));
  }
  return value;
}

std::string token_in_file() {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string text =
      io::read_trimmed(path_variable("HF_TOKEN_PATH").value_or(home() / "token"));
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string find_token() {
  if (flag_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  auto value = os::environment("HF_TOKEN");
  if (!value) value = os::environment("HUGGING_FACE_HUB_TOKEN");
  if (!value || io::trim(*value).empty()) value = token_in_file();
  std::string token(io::trim(*value));
  if (std::ranges::any_of(token, [](unsigned char c) { return c <= ' ' || c > '~'; })) {
    fail<IoError>(
        "The Hugging Face token has a space, a line break or a character outside ASCII. Check "
        "HF_TOKEN, or run `hf auth login` again.");
  }
  return token;
}

}  // namespace

Settings Settings::from_environment() {
  std::string endpoint = find_endpoint();
  std::string login = io::http::take_login(endpoint);
  const bool offline =
      flag_variable(os::environment("HF_HUB_OFFLINE") ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE");
  return {
      .endpoint = std::string(io::trim(endpoint, "/")),
      .cache = find_cache(),
      .credentials = {.token = offline ? "" : find_token(), .login = std::move(login)},
      .makes_links = !flag_variable("HF_HUB_DISABLE_SYMLINKS"),
      .offline = offline,
      .metadata_timeout_seconds = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout_seconds = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT"),
  };
}

}  // namespace weft::hub
