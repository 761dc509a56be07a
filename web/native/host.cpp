// What the core asks of an operating system, in a sandbox with one thread and no files.

#include <malloc.h>

#include "backend/cpu/thread_pool.h"
#include "core/os.h"

namespace weft {

std::optional<std::string> os::environment(const char* /*name*/) { return std::nullopt; }
int os::usable_cores() { return 1; }
std::string os::processor_name() { return "WebAssembly"; }
void os::prefer_huge_pages(std::span<std::byte> /*memory*/) {}

os::HostMemory os::host_memory() {
  // Sizes that fit 32 bits with room to spare cannot wrap on their way to the allocator.
  constexpr uint64_t total = uint64_t{4000} << 20;
  return {total, total - std::min<uint64_t>(total, mallinfo().uordblks)};
}

void backend::cpu::detail::run_tasks(size_t tasks, TaskFunction function, const void* context,
                                     bool /*unbounded*/) {
  for (size_t task = 0; task < tasks; ++task) function(context, task, 0);
}
void backend::cpu::check_cancelled(std::chrono::steady_clock::time_point /*started*/) {}

}  // namespace weft
