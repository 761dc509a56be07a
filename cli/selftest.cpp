#include "weft/selftest.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/output.h"
#include "core/system.h"

namespace weft::cli {
namespace {

/// Only Weft's own: the rest of the environment may hold secrets, and this goes into tickets.
std::vector<std::string> weft_variables() {
  std::vector<std::string> entries = os::environment_entries();
  std::erase_if(entries, [](const std::string& entry) { return !entry.starts_with("WEFT_"); });
  std::ranges::sort(entries);
  return entries;
}

void print_group(const SelftestGroup& group) {
  print(weft::format("{:<14} {:<6} {:>2} of {:>2} cases {:>6.2f} s\n", group.name,
                     group.failures.empty() ? "ok" : "FAILED",
                     group.cases - std::ssize(group.failures), group.cases, group.seconds));
  for (const std::string& failure : group.failures) print(failure + "\n");
}

/// It prints as it goes, so that a driver that crashes still leaves a report.
bool report_as_text(const Device& device) {
  print(weft::format("weft {} on {}\n", WEFT_VERSION, os::system_name()));
  for (const std::string& variable : weft_variables()) print(variable + "\n");
  print("\n");
  print_device_details(device);
  print("\n");
  const bool passed = selftest(device, print_group).passed();
  print(passed ? "\nPassed.\n" : "\nFAILED. Please put all of this output into a bug report.\n");
  return passed;
}

bool report_as_json(const Device& device) {
  const JsonObject description = describe_device(device);
  const SelftestReport report = selftest(device);
  std::vector<JsonObject> groups;
  for (const SelftestGroup& group : report.groups) {
    groups.emplace_back()
        .add("name", group.name)
        .add("cases", group.cases)
        .add("failures", group.failures)
        .add("seconds", group.seconds);
  }
  print(JsonObject()
            .add("passed", report.passed())
            .add("version", WEFT_VERSION)
            .add("system", os::system_name())
            .add("environment", weft_variables())
            .add("device", description)
            .add("groups", groups));
  return report.passed();
}

}  // namespace

int run_selftest(const SelftestArguments& arguments) {
  const Device device = open_device(arguments.device);
  const bool passed = arguments.json ? report_as_json(device) : report_as_text(device);
  return passed ? 0 : failure_status;
}

}  // namespace weft::cli
