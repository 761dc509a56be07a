#include "weft/device_info.h"

#include <algorithm>
#include <array>

#include "backend/limits.h"
#include "core/format.h"

namespace weft {

std::string_view to_string(DeviceKind kind) {
  // In the order of DeviceKind.
  constexpr std::array names{"discrete GPU", "integrated GPU", "virtual GPU", "unknown GPU",
                             "CPU",          "software GPU"};
  return names.at(static_cast<size_t>(kind));
}

std::vector<std::string> feature_names() {
  return {feature::f16,           feature::bf16,         feature::int8,
          feature::f64,           feature::i64,          feature::int8_dot_product,
          feature::subgroups,     feature::matrix_tiles, feature::timestamps,
          feature::float_atomics, feature::i64_atomics,  feature::unified_memory};
}

std::vector<std::string> limit_names() {
  std::vector<std::string> names;
  for (const backend::Limit& each : backend::portable_limits()) names.emplace_back(each.name);
  return names;
}

bool DeviceInfo::has(std::string_view feature) const {
  return features.contains(feature) || api_features.contains(feature);
}

std::optional<uint64_t> DeviceInfo::limit(std::string_view name) const {
  if (const auto found = limits.find(name); found != limits.end()) return found->second;
  backend::check_limit_name(name);
  return std::nullopt;
}

Compatibility DeviceInfo::compatibility(const std::vector<std::string>& wanted) const {
  Compatibility report;
  for (const std::string& each : wanted) {
    std::vector<std::string>& side = has(each) ? report.supported : report.unsupported;
    if (std::ranges::find(side, each) == side.end()) side.push_back(each);
  }
  const size_t count = report.supported.size() + report.unsupported.size();
  report.summary =
      weft::format("{} has {} of {} wanted features.", id, report.supported.size(), count);
  if (!report.unsupported.empty()) {
    report.score = static_cast<double>(report.supported.size()) / static_cast<double>(count);
    report.summary += weft::format(" It lacks {}.", join(report.unsupported));
  }
  return report;
}

}  // namespace weft
