#include "weft/selftest.h"

#include <algorithm>

#include "diagnostics/cases/quick.h"
#include "diagnostics/timing.h"

namespace weft {

bool SelftestReport::passed() const {
  return std::ranges::all_of(groups, [](const auto& group) { return group.failures.empty(); });
}

SelftestReport selftest(const Device& device,
                        const std::function<void(const SelftestGroup&)>& on_group) {
  const testing::Runner runner{.device = device};
  SelftestReport report;
  for (const testing::CaseGroup& source : testing::quick_groups()) {
    SelftestGroup& group = report.groups.emplace_back(SelftestGroup{.name = source.name});
    const auto count = [&group](const std::string& failure) {
      ++group.cases;
      if (!failure.empty()) group.failures.push_back(failure);
    };
    group.seconds = diagnostics::seconds_of([&] { runner.run(source.cases, count); });
    if (on_group) on_group(group);
  }
  return report;
}

}  // namespace weft
