#pragma once

#include <doctest/doctest.h>

#include <string>

#include "backend/restrictions.h"

namespace weft::testing {

/// Fails the test unless a case's report is empty. Only if `WEFT_LIMITS` has made buffers tiny may
/// a large case meet the documented limit on one sum, sort or lookup, and that is then printed.
inline void check_report(const std::string& report) {
  constexpr uint64_t usual = 128 << 20;
  if (report.find("Work on the array in pieces") != std::string::npos) {
    const backend::Restrictions restrictions(backend::requested_restrictions());
    if (restrictions.held(limit::max_storage_buffer_binding_size, usual) < usual) {
      MESSAGE(report);
      return;
    }
  }
  CHECK_MESSAGE(report.empty(), report);
}

}  // namespace weft::testing
