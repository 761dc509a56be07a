// NumPy's x[index] and x[index] = values.

#include <algorithm>

#include "ops/nodes.h"
#include "ops/selection.h"

namespace weft {
namespace {

constexpr std::string_view assignment = "assignment";

bool is_array(const Index& entry) {
  return std::holds_alternative<Array>(entry.value()) ||
         std::holds_alternative<HostIndex<int64_t>>(entry.value()) ||
         std::holds_alternative<HostIndex<bool>>(entry.value());
}

/// `x[index] = value` without reading the mask, if that is the only array and covers its axes.
std::optional<Array> fill_under_mask(const Array& x, const std::vector<Index>& index,
                                     const Operand& value) {
  if (value.array() && value.array()->size() != 1) return std::nullopt;
  if (std::ranges::count_if(index, is_array) != 1) return std::nullopt;
  const auto entry = std::ranges::find_if(index, is_array);
  const auto* mask = std::get_if<Array>(&entry->value());
  if (mask == nullptr || mask->dtype() != boolean) return std::nullopt;

  std::vector<Index> ranges(index.begin(), entry);
  ranges.insert(ranges.end(), mask->shape().size(), Slice{});
  ranges.insert(ranges.end(), entry + 1, index.end());
  const ops::Selection selection(assignment, x, ranges);
  const Array region = selection.read(x);

  size_t spare_axes = x.shape().size();
  for (const Index& each : index) spare_axes -= ops::axes_taken(each);
  size_t first_axis = 0;
  for (const Index& before : std::span(index.begin(), entry)) {
    if (std::holds_alternative<int64_t>(before.value())) continue;
    first_axis += std::holds_alternative<Ellipsis>(before.value()) ? spare_axes : 1;
  }
  if (!std::equal(mask->shape().begin(), mask->shape().end(),
                  region.shape().begin() + first_axis)) {
    return std::nullopt;
  }

  const Shape after = Shape::filled(region.shape().size() - first_axis - mask->shape().size(), 1);
  const Array spread = ops::reshaped(assignment, *mask, ops::joined(mask->shape(), after));
  const Operand single = value.array() ? ops::reshaped(assignment, *value.array(), {}) : value;
  ops::check_same_device(assignment, x, spread);
  ops::check_same_device(assignment, x, single);
  const Array filling = ops::conform(assignment, single, {}, x.dtype(), x.device());
  return selection.write(x, where(spread, filling, region));
}

}  // namespace

Array get_item(const Array& x, const std::vector<Index>& index) {
  return ops::Selection("indexing", x, index).read(x);
}

void set_item(Array& x, const std::vector<Index>& index, const Operand& values) {
  if (std::optional<Array> filled = fill_under_mask(x, index, values)) {
    x = *std::move(filled);
  } else {
    x = ops::Selection(assignment, x, index).write(x, values);
  }
}

}  // namespace weft
