#include <algorithm>

#include "backend/limits.h"
#include "core/format.h"
#include "ops/device_chooser.h"

namespace weft {

DeviceBuilder& DeviceBuilder::label(std::string text) {
  label_ = std::move(text);
  return *this;
}

DeviceBuilder& DeviceBuilder::backend(std::string name) {
  backend_ = std::move(name);
  return *this;
}

DeviceBuilder& DeviceBuilder::device(std::string query) {
  query_ = std::move(query);
  return *this;
}

DeviceBuilder& DeviceBuilder::power_preference(PowerPreference preference) {
  power_ = preference;
  return *this;
}

DeviceBuilder& DeviceBuilder::require_feature(std::string name) {
  if (const std::vector<std::string> known = feature_names();
      std::ranges::count(known, name) == 0) {
    fail<ValueError>(
        "unknown feature '{}'. The features are: {}. For an API's own name, use "
        "require_api_feature.",
        name, join(known));
  }
  return require_api_feature(std::move(name));
}

DeviceBuilder& DeviceBuilder::require_api_feature(std::string name) {
  features_.push_back(std::move(name));
  return *this;
}

DeviceBuilder& DeviceBuilder::require_limit(const std::string& name, uint64_t value) {
  backend::check_limit_name(name);
  // Of two requirements on one limit, the stricter holds.
  uint64_t& required = limits_.try_emplace(name, value).first->second;
  if (backend::limit_suffices(name, value, required)) required = value;
  return *this;
}

DeviceBuilder& DeviceBuilder::memory_cap(uint64_t bytes) {
  if (bytes == 0) fail<ValueError>("memory_cap: 0 bytes hold nothing. Give more, or set no cap.");
  memory_cap_ = bytes;
  return *this;
}

Device DeviceBuilder::build() const { return DeviceChooser::builtin().build(*this); }

}  // namespace weft
