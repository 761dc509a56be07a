#pragma once

#include "backend/backend.h"

namespace weft::backend {

inline constexpr uint64_t quad_probe_bytes = 1024;

/// Finds Features::quad_tiles, by multiplying small matrices on the device as if it held. `scratch`
/// has `quad_probe_bytes`.
bool has_quad_tiles(Device& device, Buffer& scratch);

/// False if the device's subgroups and tiles rule that layout out, so that no probe is needed.
bool may_have_quad_tiles(const lang::Features& features);

}  // namespace weft::backend
