#pragma once

#include <cstdint>

#include "plan/snapshot.h"
#include "plan/step.h"

namespace weft::plan {

struct Traffic {
  uint64_t bytes = 0;
  DType main_type = f32;  ///< Of the array that most of them belong to.
};

/// What a step touches in a run on `graph`: each element once, however often a kernel loads it.
/// Scratch memory is left out, as a kernel's own overhead.
Traffic traffic_of(const Step& step, const Snapshot& graph);

}  // namespace weft::plan
