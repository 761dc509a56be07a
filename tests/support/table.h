#pragma once

// A table of cases, run on every test device. `WEFT_TEST_FILTER` keeps the cases whose name holds
// that text, and `WEFT_TEST_VERBOSE` prints each name as its case starts.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "diagnostics/testing/runner.h"
#include "support/devices.h"

namespace weft::testing {

/// Whether the cases reach kernels that use subgroups, and so must run at every width.
enum class Widths : uint8_t { usual, all };

class Table {
 public:
  using Body = std::function<void(Trial&)>;
  struct Row {
    Case one;
    Speed needs;
  };

  explicit Table(Widths widths = Widths::usual) : widths_(widths) {}

  void add(std::string name, Body body) { add(std::move(name), Speed::simulated, std::move(body)); }
  /// A case too large for devices slower than `needs`.
  void add(std::string name, Speed needs, Body body);

  void add(Case one, Speed needs = Speed::simulated) {
    add(std::move(one.name), needs, std::move(one.body));
  }

  /// Makes one doctest check of each case on each device. An exception fails only its own case.
  void run() const;

 private:
  Widths widths_;
  std::vector<Row> rows_;
};

}  // namespace weft::testing
