#include "custom/grid.h"

#include <algorithm>

#include "core/format.h"
#include "core/rounding.h"

namespace weft::kernel {
namespace {

/// Ids are i32.
constexpr int64_t most_along_axis = int64_t{1} << 31;

Sizes checked_sizes(std::string_view operation, std::string_view field, const Shape& given,
                    int64_t least) {
  const auto fits = [&](int64_t size) { return size >= least && size <= most_along_axis; };
  if (given.size() > 3 || !std::ranges::all_of(given, fits)) {
    fail<ValueError>("{}: {} is {}. Give one to three sizes, from {} to 2^31.", operation, field,
                     given, least);
  }
  Sizes sizes{1, 1, 1};
  std::ranges::transform(given, sizes.begin(), [](int64_t x) { return static_cast<uint32_t>(x); });
  return sizes;
}

double volume(const Sizes& sizes) { return static_cast<double>(sizes[0]) * sizes[1] * sizes[2]; }

Sizes default_group(size_t rank, uint32_t max_threads) {
  const uint32_t threads = max_threads >= 256 ? 256 : 128;
  if (rank <= 1) return {threads, 1, 1};
  return rank == 2 ? Sizes{16, threads / 16, 1} : Sizes{8, 8, threads / 64};
}

}  // namespace

Launch overlay(const Launch& launch, Launch defaults) {
  if (!launch.grid.empty() || !launch.groups.empty()) {
    defaults.grid = launch.grid;
    defaults.groups = launch.groups;
  }
  if (!launch.group.empty()) defaults.group = launch.group;
  if (!launch.outputs.empty()) defaults.outputs = launch.outputs;
  if (launch.device) defaults.device = launch.device;
  defaults.debug |= launch.debug;
  return defaults;
}

Device device_of_call(const Arguments& arguments, const Launch& launch) {
  if (launch.device) return *launch.device;
  for (const Argument& argument : arguments) {
    if (const auto* array = std::get_if<Array>(&argument.value())) return array->device();
  }
  return {};
}

Grid resolve_grid(std::string_view operation, const Launch& launch, int64_t default_threads,
                  const lang::Features& features) {
  if (!launch.grid.empty() && !launch.groups.empty()) {
    fail<ValueError>("{}: both grid and groups are given. Give the threads or the groups.",
                     operation);
  }
  Grid grid;
  grid.group = launch.group.empty()
                   ? default_group(launch.grid.size() + launch.groups.size(), features.max_threads)
                   : checked_sizes(operation, "group", launch.group, 1);
  if (volume(grid.group) > features.max_threads) {
    fail<ValueError>("{}: a group of {} has more than the device's {} threads. Use a smaller one.",
                     operation, launch.group, features.max_threads);
  }
  if (launch.groups.empty()) {
    const Shape threads = launch.grid.empty() ? Shape{default_threads} : launch.grid;
    std::ranges::transform(
        checked_sizes(operation, "grid", threads, 0), grid.group, grid.groups.begin(),
        [](int64_t all, int64_t each) { return static_cast<uint32_t>(divide_up(all, each)); });
  } else {
    grid.groups = checked_sizes(operation, "groups", launch.groups, 0);
  }
  bool fits = volume(grid.groups) <= INT32_MAX;
  for (size_t axis = 0; axis < 3; ++axis) {
    fits &= int64_t{grid.groups.at(axis)} * grid.group.at(axis) <= most_along_axis;
  }
  if (fits) return grid;
  fail<ValueError>(
      "{}: the grid has 2^31 groups or more, or more than 2^31 threads along an axis. Let each "
      "thread do more.",
      operation);
}

}  // namespace weft::kernel
