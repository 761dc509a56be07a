#include "weft/settings.h"

#include <atomic>

#include "core/format.h"
#include "core/os.h"
#include "core/parse.h"

namespace weft {
namespace {

constexpr size_t max_threads = 1024;
std::atomic<size_t> chosen_threads = 0;

size_t default_thread_count() {
  const auto text = os::environment("WEFT_THREADS");
  if (!text) return static_cast<size_t>(os::usable_cores());
  const size_t count = parse_integer<size_t>(*text).value_or(0);
  if (count == 0 || count > max_threads) {
    fail<ValueError>("WEFT_THREADS is '{}'. Set it to a number from 1 to {}, or unset it.", *text,
                     max_threads);
  }
  return count;
}

}  // namespace

std::filesystem::path cache_folder() { return os::cache_folder(); }

void set_cache_folder(const std::filesystem::path& folder) { os::override_cache_folder(folder); }

size_t thread_count() {
  if (const size_t count = chosen_threads) return count;
  static const size_t by_default = default_thread_count();
  return by_default;
}

void set_thread_count(size_t count) {
  if (count > max_threads) {
    fail<ValueError>("set_thread_count: {} is too many. Give 1 to {}, or 0 for the default.", count,
                     max_threads);
  }
  chosen_threads = count;
}

}  // namespace weft
