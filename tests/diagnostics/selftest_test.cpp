// tests/cli runs the self-test on working devices.

#include "weft/selftest.h"

#include <doctest/doctest.h>

#include <algorithm>

#include "ops/internals.h"
#include "support/spied_device.h"
#include "weft/error.h"

namespace weft::testing {
namespace {

/// After each dispatch, flips a high bit of the first word of each of its buffers.
class FlipsBits final : public SpiedDevice {
  backend::Ticket submit(std::span<const backend::Dispatch> dispatches) override {
    backend::Ticket ticket = 0;
    for (const backend::Dispatch& dispatch : dispatches) {
      ticket = SpiedDevice::submit({&dispatch, 1});
      for (backend::Buffer* buffer : dispatch.buffers) {
        if (buffer->bytes() < 4) continue;
        const std::byte flipped = read(*buffer, 3, 1)->wait()[0] ^ std::byte{0x40};
        write(*buffer, 3, {&flipped, 1});
      }
    }
    return ticket;
  }
};

class RefusesWork final : public SpiedDevice {
  backend::Ticket submit(std::span<const backend::Dispatch>) override {
    throw DeviceError("the device was lost");
  }
};

TEST_CASE("every group of the self-test fails on a device that gives wrong numbers") {
  const SelftestReport report = selftest(Internals::adopt(std::make_shared<FlipsBits>()));
  CHECK_FALSE(report.passed());
  for (const SelftestGroup& group : report.groups)
    CHECK_MESSAGE(!group.failures.empty(), group.name);

  const auto matmul = std::ranges::find(report.groups, "matmul", &SelftestGroup::name);
  REQUIRE(matmul != report.groups.end());
  const std::string& failure = matmul->failures.at(0);
  for (const char* part : {"matmul f32 (130, 67)", "at (0, 0): got ", ", want "}) {
    CHECK_MESSAGE(failure.find(part) != std::string::npos, failure);
  }
}

TEST_CASE("the self-test reports a device's errors and goes on") {
  size_t announced = 0;
  const SelftestReport report = selftest(Internals::adopt(std::make_shared<RefusesWork>()),
                                         [&](const SelftestGroup&) { ++announced; });
  CHECK(announced == report.groups.size());
  for (const SelftestGroup& group : report.groups) {
    CHECK(std::ssize(group.failures) == group.cases);
    CHECK(group.failures.at(0).find("the device was lost") != std::string::npos);
  }
}

}  // namespace
}  // namespace weft::testing
