#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <source_location>
#include <string>
#include <vector>

#include "support/devices.h"
#include "weft/error.h"
#include "weft/kernel.h"

namespace weft::testing {

using Ints = std::vector<int32_t>;
using Reals = std::vector<float>;

inline void on_devices(const std::function<void(const Device&)>& body, bool all_widths = false) {
  for (const TestDevice& each : test_devices(all_widths)) {
    CAPTURE(each.name);
    body(each.device);
  }
}

/// Whole numbers from -11 to 11 in no order, whose sums are exact in every type.
inline Ints varied(int count, int seed = 0) {
  Ints values;
  for (int i = 0; i < count; ++i) values.push_back((i * 7 + i / 5 + seed * 3) % 23 - 11);
  return values;
}

inline Ints ints(const Array& array) { return array.to_vector<int32_t>(); }

/// "file:line" of the line that is `below` lines under the call.
inline std::string line_below(int below,
                              std::source_location at = std::source_location::current()) {
  return std::string(at.file_name()) + ":" + std::to_string(static_cast<int>(at.line()) + below);
}

template <class E>
void check_raises(const std::function<void()>& action, const std::vector<std::string>& parts) {
  std::string message = "nothing was raised";
  try {
    action();
  } catch (const E& error) {
    message = error.what();
  }
  CAPTURE(message);
  for (const std::string& part : parts)
    CHECK_MESSAGE(message.find(part) != std::string::npos, part);
}

}  // namespace weft::testing
