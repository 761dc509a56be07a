#pragma once

#include <string>
#include <string_view>

#include "backend/backend.h"

namespace weft::backend {

/// The text of `WEFT_LIMITS`; empty if it is not set.
std::string requested_restrictions();

/// What makes a GPU pose as a weaker one. No limit is ever raised, and no feature added.
class Restrictions {
 public:
  /// A comma list of `portable`, `no_FEATURE` and `LIMIT=VALUE`, by the names in `weft::feature`
  /// and `weft::limit`. Throws ValueError for anything else, and for less than Weft needs.
  explicit Restrictions(std::string_view list);

  void apply(DeviceInfo& info) const;
  void apply(Capabilities& capabilities) const;

  bool removes(std::string_view feature) const { return removed_.contains(feature); }
  /// `offered`, or the value that the limit is held to if that is weaker.
  uint64_t held(std::string_view name, uint64_t offered) const;

 private:
  void add(std::string_view entry);
  void hold(std::string_view name, uint64_t value);
  bool removes_tiles_of(DType input) const;

  FeatureSet removed_;
  Limits limits_;
};

}  // namespace weft::backend
