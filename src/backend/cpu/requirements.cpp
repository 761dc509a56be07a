#include "backend/cpu/requirements.h"

#include <algorithm>
#include <string_view>

#include "backend/cpu/workgroup.h"
#include "core/format.h"

namespace weft::backend::cpu {
namespace {

using lang::Op;
using lang::Type;

void require_at_most(const lang::Kernel& kernel, std::string_view what, uint64_t needed,
                     uint64_t limit) {
  if (needed <= limit) return;
  fail<DeviceError>("kernel '{}' at {}: it needs {} {}, past the limit of {}.", kernel.name,
                    source_of(kernel, 0), needed, what, limit);
}

/// The feature that the instruction needs and the device lacks; empty if there is none.
std::string_view missing_feature(const lang::Kernel& kernel, const lang::Instruction& instruction,
                                 const lang::Features& features) {
  const Op op = instruction.op;
  if (instruction.type == Type::i64 && !features.int64) return "i64";
  if (instruction.type == Type::f64 && !features.float64) return "f64";
  if ((op == Op::pack_halves || (op == Op::unpack_half && !features.half_unpacking)) &&
      !features.half_packing)
    return "f16 packing";
  if ((op == Op::load || op == Op::store) && instruction.literal < 4 &&
      (!features.narrow_storage || kernel.memories[instruction.memory].is_shared())) {
    return "accesses narrower than 4 bytes";
  }
  if (op == Op::print && !features.debugging) return "printing";
  const bool has_width = kernel.checked || kernel.subgroup_size == features.subgroup_size;
  if (op >= Op::subgroup_add && (kernel.subgroup_size == 0 || !has_width)) {
    return "subgroups of that width";
  }
  if (op >= Op::tile_zero && std::ranges::count(features.tiles, kernel.tile) == 0) {
    return "matrix tiles of that shape";
  }
  if (op >= Op::tile_element && !features.quad_tiles) return "a known layout of its tiles";
  return {};
}

}  // namespace

uint64_t shared_bytes(const lang::Kernel& kernel) {
  uint64_t total = 0;
  for (const lang::Memory& memory : kernel.memories) total += memory.shared_bytes;
  return total;
}

void require_features(const lang::Kernel& kernel, const lang::Features& features) {
  require_at_most(kernel, "threads in a group", kernel.threads, features.max_threads);
  require_at_most(kernel, "bytes of shared memory", shared_bytes(kernel),
                  features.max_shared_bytes);
  require_at_most(kernel, "buffers", kernel.buffer_count, features.max_buffers);
  for (size_t id = 0; id < kernel.code.size(); ++id) {
    const std::string_view missing = missing_feature(kernel, kernel.code[id], features);
    if (missing.empty()) continue;
    fail<DeviceError>(
        "kernel '{}' at {}: the device lacks {}. Trace it with the device's features.", kernel.name,
        source_of(kernel, static_cast<lang::Id>(id)), missing);
  }
}

void require_dispatch(const lang::Kernel& kernel, std::array<uint32_t, 3> groups,
                      uint32_t max_groups, size_t buffers, size_t params) {
  require_at_most(kernel, "groups along an axis", std::ranges::max(groups), max_groups);
  if (buffers >= kernel.buffer_count && params >= kernel.param_count) return;
  fail<DeviceError>(
      "kernel '{}' at {}: it takes {} buffers and {} parameters, but was given {} and {}.",
      kernel.name, source_of(kernel, 0), kernel.buffer_count, kernel.param_count, buffers, params);
}

}  // namespace weft::backend::cpu
