#include "io/hub_settings.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/format.h"
#include "core/os.h"
#include "io/ascii.h"
#include "io/files.h"
#include "io/http.h"

namespace weft::hub {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> path_variable(const char* name) {
  const auto value = os::environment(name);
  if (!value) return std::nullopt;
  if (*value == "~") return os::home_folder();
  return value->starts_with("~/") ? os::home_folder() / value->substr(2) : fs::path(*value);
}

bool flag_variable(const char* name) {
  const std::string value = io::lower_case(os::environment(name).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

long timeout_variable(const char* name) {
  constexpr long usual = 10;
  constexpr double longest = 32'767;  // libcurl refuses or wraps longer limits
  const auto value = os::environment(name);
  if (!value) return usual;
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
  const std::string value = os::environment("HF_ENDPOINT").value_or("https://huggingface.co");
  if (!io::http::origin_of(value)) {
    fail<IoError>("HF_ENDPOINT must be an http:// or https:// address, not \"{}\".", value);
  }
  return std::string(io::trim(value, "/"));
}

std::string find_token() {
  if (flag_variable("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  auto value = os::environment("HF_TOKEN");
  if (!value) value = os::environment("HUGGING_FACE_HUB_TOKEN");
  if (!value) value = io::read_trimmed(path_variable("HF_TOKEN_PATH").value_or(home() / "token"));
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
  return {
      .endpoint = find_endpoint(),
      .cache = find_cache(),
      .token = find_token(),
      .offline = flag_variable("HF_HUB_OFFLINE") || flag_variable("TRANSFORMERS_OFFLINE"),
      .metadata_timeout_seconds = timeout_variable("HF_HUB_ETAG_TIMEOUT"),
      .download_timeout_seconds = timeout_variable("HF_HUB_DOWNLOAD_TIMEOUT"),
  };
}

}  // namespace weft::hub
