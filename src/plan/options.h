#pragma once

#include <cstddef>
#include <optional>

namespace weft::plan {

/// The off switches of the optimisations. `WEFT_DISABLE` takes a comma list of these names.
struct Options {
  bool fusion = true;   ///< Off: every operation but a view is a dispatch of its own.
  bool merging = true;  ///< Matvecs that share an input become one dispatch.
  bool reuse = true;    ///< Temporaries share buffers, and updates happen in place.
  bool overlap = true;  ///< Off: a barrier before every dispatch.
  bool plan_cache = true;
  bool tiles = true;  ///< The device's matrix instructions.
  bool subgroups = true;
  bool tuning = true;  ///< Off: the winners that `tune` stored are passed over.
  /// Every kernel that has candidates takes this one. `WEFT_CANDIDATE` sets it, for tests.
  std::optional<size_t> candidate;
  /// A software GPU then gets the unrolled kernels of a real one, so that tests can check them.
  bool unrolls_everywhere = false;

  /// Checks each plan for conflicts without a barrier and for values overwritten while they are
  /// needed. `WEFT_VALIDATE=1` turns it on.
  bool check = false;

  static Options from_environment();
};

}  // namespace weft::plan
