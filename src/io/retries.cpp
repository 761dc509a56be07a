#include "io/retries.h"

#include <curl/curl.h>

#include <algorithm>
#include <ctime>
#include <thread>

#include "core/format.h"
#include "core/interrupt.h"
#include "core/log.h"
#include "core/parse.h"
#include "io/ascii.h"

namespace weft::io {
namespace {

/// The number after ";NAME=" in a header such as `"resolvers";r=0;t=55`.
std::optional<uint64_t> rate_limit_field(std::string header, std::string_view name) {
  std::erase(header, ' ');
  const std::string label = weft::format(";{}=", name);
  const size_t at = header.find(label);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(header).substr(at + label.size());
  return parse_integer<uint64_t>(rest.substr(0, rest.find_first_of(";,")));
}

std::optional<uint64_t> seconds_asked_by(const http::Response& response) {
  const std::string limit = response.header("ratelimit");
  if (response.status == http::too_many_requests && rate_limit_field(limit, "r") == uint64_t{0}) {
    if (const auto seconds = rate_limit_field(limit, "t")) return seconds;
  }
  const std::string after = response.header("retry-after");
  if (const auto seconds = parse_integer<uint64_t>(after)) return seconds;
  const std::time_t date = curl_getdate(after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return static_cast<uint64_t>(std::max<std::time_t>(date - std::time(nullptr), 0));
}

}  // namespace

bool Retries::pause(const http::Response& failed, const std::function<void()>& on_tick) {
  constexpr std::chrono::milliseconds first_pause(250);
  constexpr std::chrono::seconds longest_wait(300);  // the window of the hub's rate limits
  // A busy server is worth more patience than a network that may be absent.
  const int most = failed.is_busy() ? 6 : 4;
  const auto asked = wait_asked_by(failed);
  if (used_ >= most || asked > longest_wait) return false;

  std::chrono::milliseconds duration = first_pause * (1 << used_++);
  if (asked > std::chrono::seconds(0)) {
    duration += *asked;  // which was rounded down
    log(LogLevel::warning, weft::format("The server is busy ({}), and asks for a wait of {} s.",
                                        failed.describe(), asked->count()));
  }
  sleep_watchfully(duration, on_tick);
  return true;
}

std::optional<std::chrono::seconds> wait_asked_by(const http::Response& response) {
  const auto seconds = response.is_busy() ? seconds_asked_by(response) : std::nullopt;
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::min<uint64_t>(*seconds, INT32_MAX));
}

void sleep_watchfully(std::chrono::milliseconds duration, const std::function<void()>& on_tick) {
  constexpr std::chrono::milliseconds step(100);
  for (auto left = duration; left.count() > 0; left -= step) {
    check_interrupt();
    on_tick();
    std::this_thread::sleep_for(std::min(left, step));
  }
}

}  // namespace weft::io
