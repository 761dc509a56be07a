// Workgroup and batch sizes, from a device's own figures.

#include "backend/sizing.h"

#include <algorithm>
#include <array>

#include "core/format.h"

namespace weft {
namespace {

using PerAxis = std::array<uint64_t, 3>;

// Larger groups hide no more latency, and leave a core fewer groups to switch between.
constexpr uint64_t usual_threads = 256;

uint64_t pieces(uint64_t count, uint64_t size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

uint64_t limit_of(const DeviceInfo& info, const char* name) {
  return info.limit(name).value_or(UINT64_MAX);
}

uint64_t most_threads(const DeviceInfo& info, uint64_t shared_bytes_per_thread) {
  const uint64_t threads = limit_of(info, limit::max_compute_invocations_per_workgroup);
  if (shared_bytes_per_thread == 0) return threads;
  const uint64_t shared_bytes = limit_of(info, limit::max_compute_workgroup_storage_size);
  if (shared_bytes_per_thread > shared_bytes) {
    fail<ValueError>("suggest_workgroup_size: a thread needs {} of shared memory, and {} has {}.",
                     format_bytes(shared_bytes_per_thread), info.id, format_bytes(shared_bytes));
  }
  return std::min(threads, shared_bytes / shared_bytes_per_thread);
}

}  // namespace

// Starts from one thread, and doubles one axis at a time while that helps.
std::array<uint32_t, 3> DeviceInfo::suggest_workgroup_size(const WorkgroupProblem& problem) const {
  const PerAxis longest{limit_of(*this, limit::max_compute_workgroup_size_x),
                        limit_of(*this, limit::max_compute_workgroup_size_y),
                        limit_of(*this, limit::max_compute_workgroup_size_z)};
  const uint64_t most_groups = limit_of(*this, limit::max_compute_workgroups_per_dimension);
  const uint64_t most = most_threads(*this, problem.shared_bytes_per_thread);
  const uint64_t lanes = subgroup_sizes ? subgroup_sizes->max : 1;

  std::array<uint32_t, 3> size{1, 1, 1};
  PerAxis groups{problem.x, problem.y, problem.z};
  for (uint64_t threads = 2; threads <= most; threads *= 2) {
    PerAxis room{};
    for (size_t i = 0; i < room.size(); ++i) room[i] = size[i] <= longest[i] / 2 ? groups[i] : 0;
    size_t axis = std::ranges::max_element(room) - room.begin();
    if (room[axis] <= 1) break;

    if (room[axis] <= most_groups) {
      const double group_count = static_cast<double>(groups[0]) * static_cast<double>(groups[1]) *
                                 static_cast<double>(groups[2]);
      const bool would_idle_cores =
          threads > lanes && group_count < 2.0 * compute_units.value_or(0);
      if (threads > usual_threads || would_idle_cores) break;
      // The lanes of a subgroup should touch neighbouring memory.
      if (size[0] < lanes && room[0] > 1) axis = 0;
    }
    size[axis] *= 2;
    groups[axis] = pieces(groups[axis], 2);
  }
  return size;
}

uint64_t backend::suggest_batch_size(const Device& device, uint64_t items,
                                     uint64_t bytes_per_item) {
  if (items == 0 || bytes_per_item == 0) return items;
  uint64_t budget = device.capabilities().max_buffer_bytes;
  if (const std::optional<uint64_t> free = device.memory().most_free()) {
    if (bytes_per_item > *free) {
      fail<MemoryError>("suggest_batch_size: one item needs {}, and {} has {} free.",
                        format_bytes(bytes_per_item), device.info().id, format_bytes(*free));
    }
    // The other half is for the next batch, which is uploaded while this one runs.
    budget = std::min(budget, *free / 2);
  }
  const uint64_t batches = pieces(items, std::max<uint64_t>(1, budget / bytes_per_item));
  return pieces(items, batches);
}

}  // namespace weft
