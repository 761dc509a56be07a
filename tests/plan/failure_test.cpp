// What is left of an update in place when its run fails.

#include <doctest/doctest.h>

#include <utility>

#include "plan/gpus.h"
#include "support/spied_device.h"

namespace weft::testing {
namespace {

/// Runs out of memory once, where it is told to.
class FailingDevice final : public SpiedDevice {
 public:
  std::shared_ptr<backend::Readback> read(backend::Buffer& buffer, uint64_t offset,
                                          uint64_t bytes) override {
    if (std::exchange(fail_to_read, false)) throw MemoryError("no memory for a read");
    return SpiedDevice::read(buffer, offset, bytes);
  }
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    const backend::Ticket ticket = SpiedDevice::submit(dispatches);
    if (std::exchange(fail_to_finish, false)) throw MemoryError("no memory for a kernel");
    return ticket;
  }

  bool fail_to_read = false;
  bool fail_to_finish = false;
};

/// Overwrites (1, 2, 3) with its running sums, in place. Done twice, that would give (1, 4, 10).
Array summed_in_place(const Device& device, int32_t start) {
  const Array x = asarray(std::vector<float>{1, 2, 3}, device);
  return update_slice(x, cumulative_sum(x), 0, asarray(std::vector{start}, device));
}

TEST_CASE("an update is made once though the fault record cannot be read at first") {
  const auto failing = std::make_shared<FailingDevice>();
  const Device device = Internals::adopt(failing);

  const Array x = summed_in_place(device, 0);
  failing->fail_to_read = true;
  CHECK_NOTHROW(eval(x));
  CHECK(x.to_vector<float>() == std::vector<float>{1, 3, 6});

  const Array out_of_range = summed_in_place(device, 1);
  failing->fail_to_read = true;
  CHECK_NOTHROW(eval(out_of_range));
  CHECK_THROWS_AS(out_of_range.to_vector<float>(), IndexError);
}

TEST_CASE("an interrupted update raises, and other interrupted work can be run again") {
  const auto failing = std::make_shared<FailingDevice>();
  const Device device = Internals::adopt(failing);

  const Array x = summed_in_place(device, 0);
  const Array doubled = asarray(std::vector<float>{1, 2, 3}, device) * 2;
  failing->fail_to_finish = true;
  CHECK_THROWS_AS(eval({x, doubled}), MemoryError);
  CHECK_THROWS_WITH_AS(x.to_vector<float>(), doctest::Contains("were lost"), DeviceError);
  CHECK(doubled.to_vector<float>() == std::vector<float>{2, 4, 6});
}

}  // namespace
}  // namespace weft::testing
