#include "core/format.h"
#include "core/integer_range.h"
#include "ops/nodes.h"
#include "ops/picking.h"

namespace weft {
namespace {

/// How many of the mask's elements hold, up to and with each.
Array running_count(const Array& mask) { return cumulative_sum(mask, 0, i32); }

/// As promotion has it, but a host integer that the array's type cannot hold is no error.
DType comparison_type(const Operand& a, const Operand& b) {
  const DType dtype = ops::promoted_type(a, b);
  const Scalar* scalar = a.scalar() ? a.scalar() : b.scalar();
  const int64_t* number = scalar ? std::get_if<int64_t>(&scalar->value()) : nullptr;
  return number && is_integer(dtype) && !integer_range(dtype).holds(*number) ? i64 : dtype;
}

Array as_array(std::string_view operation, const Operand& operand, DType dtype,
               const Device& device) {
  const Shape shape = operand.array() ? operand.array()->shape() : Shape{};
  return ops::conform(operation, operand, shape, dtype, device);
}

/// Whether `value` goes after `element`. NaN is larger than every number.
Array goes_after(const Array& element, const Array& value, Side side) {
  if (value.dtype() == boolean) return side == Side::left ? value & ~element : value | ~element;
  Array after = side == Side::left ? element < value : element <= value;
  if (!is_floating(value.dtype())) return after;
  return after | (side == Side::left ? isnan(value) & ~isnan(element) : isnan(value));
}

/// A binary search for all the values at once. It gives i32.
Array insertion_points(std::string_view operation, const Array& sorted, const Array& values,
                       Side side) {
  if (sorted.size() > graph::max_elements) {
    fail<ValueError>("{}: shape {} has more than {} elements. Work on it in pieces.", operation,
                     sorted.shape(), graph::max_elements);
  }
  Array low = ops::constant(operation, 0, values.shape(), i32, values.device());
  for (int64_t count = sorted.size(); count > 0;) {
    const int64_t step = (count + 1) / 2;
    const Array element = ops::take(operation, sorted, low + (step - 1), 0, false);
    low = where(goes_after(element, values, side), low + step, low);
    count -= step;
  }
  return low;
}

}  // namespace

Array ops::true_positions(std::string_view operation, const Array& mask) {
  const Array flat = flattened(operation, mask);
  const Device device = mask.device();
  if (flat.size() == 0) return constant(operation, 0, {0}, i32, device);
  const Array counts = running_count(flat);
  const Shape shape{slice(counts, 0, -1, std::nullopt).item<int64_t>()};
  return make(operation, graph::Scatter{0, false}, shape, i32,
              {constant(operation, 0, shape, i32, device), counts - 1,
               iota(operation, flat.shape(), device), flat});
}

std::vector<Array> nonzero(const Array& x) {
  if (x.ndim() == 0) fail<ValueError>("nonzero: shape () has no axes. Reshape it to (1,).");
  Array rest = ops::true_positions("nonzero", ops::convert("nonzero", x, boolean));
  std::vector<Array> coordinates(x.shape().size());
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    coordinates[axis] = astype(rest % x.shape(axis), i64);
    rest = floor_divide(rest, x.shape(axis));
  }
  coordinates[0] = astype(rest, i64);
  return coordinates;
}

Array searchsorted(const Array& sorted, const Operand& values, Side side,
                   const std::optional<Array>& sorter) {
  constexpr std::string_view operation = "searchsorted";
  if (sorted.ndim() != 1) {
    fail<ValueError>("{}: the sorted array has shape {}. It must have one axis.", operation,
                     sorted.shape());
  }
  if (sorter && sorter->shape() != sorted.shape()) {
    fail<ValueError>("{}: the sorter has shape {}, and the array {}. They must be equal.",
                     operation, sorter->shape(), sorted.shape());
  }
  ops::check_same_device(operation, sorted, values);
  const DType dtype = comparison_type(sorted, values);
  const Array ordered = sorter ? ops::take(operation, sorted, *sorter, 0, false) : sorted;
  return astype(insertion_points(operation, ops::convert(operation, ordered, dtype),
                                 as_array(operation, values, dtype, sorted.device()), side),
                i64);
}

Array isin(const Operand& elements, const Operand& candidates, bool invert) {
  constexpr std::string_view operation = "isin";
  const Array* either = elements.array() ? elements.array() : candidates.array();
  if (either == nullptr) fail<TypeError>("isin: both are numbers. One must be an array.");
  ops::check_same_device(operation, *either, candidates);
  const Device device = either->device();
  const DType dtype = comparison_type(elements, candidates);
  const Array values = as_array(operation, elements, dtype, device);
  const Array table =
      sort(ops::flattened(operation, as_array(operation, candidates, dtype, device)));
  if (table.size() == 0) return ops::constant(operation, invert, values.shape(), boolean, device);

  // Leaving out the last candidate keeps every point inside the table.
  const Array points = insertion_points(operation, slice(table, 0, 0, -1), values, Side::left);
  const Array found = ops::take(operation, table, points, 0, false) == values;
  return invert ? ~found : found;
}

Unique unique_all(const Array& x) {
  constexpr std::string_view operation = "unique";
  const Array flat = ops::flattened(operation, x);
  const int64_t size = flat.size();
  const auto pick = [&](const Array& from, const Array& at) {
    return ops::gather(operation, from, at, 0);
  };
  const Array order = ops::sorted_order(operation, flat, 0, size, false);
  const Array sorted = pick(flat, order);
  const Array places = ops::iota(operation, {size}, x.device());
  const Array starts_run = (places == 0) | (sorted != pick(sorted, maximum(places - 1, 0)));
  const Array starts = ops::true_positions(operation, starts_run);
  const Array runs = ops::put_distinct(operation, places, order, running_count(starts_run) - 1, 0);
  return {.values = pick(sorted, starts),
          .indices = astype(pick(order, starts), i64),
          .inverse_indices = astype(ops::reshaped(operation, runs, x.shape()), i64),
          .counts = astype(diff(starts, 0, 1, {}, size), i64)};
}

Array unique_values(const Array& x) { return unique_all(x).values; }

}  // namespace weft
