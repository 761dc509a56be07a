#include "core/per_thread.h"

#include <doctest/doctest.h>

#include <thread>
#include <vector>

namespace weft {
namespace {

struct Farewell {
  ~Farewell() {
    // These would take over the object's memory, had it been freed already.
    const std::vector<std::vector<char>> others(64, std::vector<char>(sizeof(Farewell) + 8, 1));
    if (heard != nullptr) *heard = word;
  }

  int word = 0;
  int* heard = nullptr;
};

TEST_CASE("each thread has its own object, which is whole when the thread ends") {
  per_thread<Farewell>().word = 1;
  int heard = 0;
  std::thread([&heard] {
    per_thread<Farewell>().word += 42;
    per_thread<Farewell>().heard = &heard;
  }).join();
  CHECK(heard == 42);
  CHECK(per_thread<Farewell>().word == 1);
  CHECK(per_thread<Farewell, int>().word == 0);
}

}  // namespace
}  // namespace weft
