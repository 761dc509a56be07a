// Runs tests/conformance on the device that `init` chose.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <emscripten/em_macros.h>

#include <sstream>

#include "native/bridge.h"
#include "support/devices.h"

extern "C" EM_IMPORT(suspend) void js_suspend();

namespace weft {
namespace {

/// Set while the suite runs, in a call that JavaScript has made able to suspend.
std::optional<testing::TestDevice> device_under_test;

/// Takes the tests to run and those to leave out, and whether to run the largest cases too.
web::Value run_suite(web::Values& a) {
  const Device device;
  const bool is_cpu = device.info().kind == DeviceKind::cpu;
  const bool is_fast = a[2].as<bool>() && device.info().kind != DeviceKind::software_gpu;
  device_under_test = {is_cpu ? "cpu" : "webgpu", device,
                       is_fast ? testing::Speed::native : testing::Speed::software};
  std::ostringstream report;
  doctest::Context context;
  context.addFilter("test-case", a[0].as<std::string>().c_str());
  context.addFilter("test-case-exclude", a[1].as<std::string>().c_str());
  context.setOption("duration", true);
  context.setCout(&report);
  const bool passed = context.run() == 0;
  device_under_test.reset();
  return web::NamedValues{{"passed", passed}, {"report", report.str()}};
}

const web::Natives suite_natives{{"conformance", run_suite}};

}  // namespace

void web::await_read() {
  if (!device_under_test) throw WouldBlock();
  js_suspend();
}

const testing::TestDevice& testing::test_device(std::string_view /*name*/) {
  return device_under_test.value();
}
std::vector<std::string> testing::test_device_names() { return {device_under_test.value().name}; }
std::vector<testing::TestDevice> testing::test_devices(bool /*with_width_variants*/) {
  return {device_under_test.value()};
}

}  // namespace weft
