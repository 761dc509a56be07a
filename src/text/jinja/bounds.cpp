#include "text/jinja/bounds.h"

#include <algorithm>

#include "core/format.h"
#include "text/time_limit.h"

namespace weft::text::jinja {
namespace {

constexpr size_t largest_value = size_t{16} << 20U;
constexpr size_t most_claimed = size_t{256} << 20U;

thread_local size_t claimed = 0;

}  // namespace

void check_size(size_t bytes) {
  if (bytes > largest_value) fail<ValueError>("a value grew past {}", format_bytes(largest_value));
}

Claim::~Claim() { claimed -= bytes_; }

void Claim::add(size_t bytes) {
  TimeLimit::spend(bytes);
  if (claimed + bytes > most_claimed) {
    fail<ValueError>("its values together grew past {}", format_bytes(most_claimed));
  }
  claimed += bytes;
  bytes_ += bytes;
}

size_t search(std::string_view text, std::string_view part) {
  const std::string_view start = part.substr(0, 64);
  size_t at = text.find(start);
  for (; at != std::string_view::npos; at = text.find(start, at + 1)) {
    TimeLimit::spend(part.size());
    if (text.substr(at).starts_with(part)) break;
  }
  TimeLimit::spend(std::min(at, text.size()));
  return at;
}

}  // namespace weft::text::jinja
