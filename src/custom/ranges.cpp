#include "custom/ranges.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/integer_range.h"

namespace weft::kernel {
namespace {

using kernels::ScalarOp;

/// It divides 2^8, so it survives wrapping in any type.
constexpr int64_t largest_multiple = 256;

Range truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Range product_range(const Range& a, const Range& b) {
  const int64_t multiple = std::min(a.multiple * b.multiple, largest_multiple);
  if (a.highest > INT32_MAX && b.highest > INT32_MAX) return {INT64_MIN, INT64_MAX, multiple};
  const auto [lowest, highest] = std::minmax(
      {a.lowest * b.lowest, a.lowest * b.highest, a.highest * b.lowest, a.highest * b.highest});
  return {lowest, highest, multiple};
}

std::optional<Range> shifted_range(ScalarOp op, const Range& a, std::optional<int64_t> count) {
  if (!count || *count < 0 || *count > 30) return std::nullopt;
  if (op == ScalarOp::shift_left) return product_range(a, Range::exactly(int64_t{1} << *count));
  return Range{a.lowest >> *count, a.highest >> *count, std::max<int64_t>(a.multiple >> *count, 1)};
}

std::optional<Range> bits_range(ScalarOp op, const Range& a, const Range& b) {
  if (op == ScalarOp::bitwise_and) {
    if (a.known() && b.known()) return Range::exactly(a.lowest & b.lowest);
    if (a.lowest < 0 && b.lowest < 0) return std::nullopt;
    const int64_t highest = a.lowest < 0   ? b.highest
                            : b.lowest < 0 ? a.highest
                                           : std::min(a.highest, b.highest);
    return Range{0, highest, std::max(a.multiple, b.multiple)};
  }
  if (a.lowest < 0 || b.lowest < 0) return std::nullopt;
  const auto ones = std::bit_ceil(static_cast<uint64_t>(std::max(a.highest, b.highest)) + 1) - 1;
  return Range{op == ScalarOp::bitwise_or ? std::max(a.lowest, b.lowest) : 0,
               static_cast<int64_t>(ones), std::min(a.multiple, b.multiple)};
}

/// As if integers had no limits.
std::optional<Range> exact_range(ScalarOp op, const Range& a, const Range& b) {
  const int64_t common = std::min(a.multiple, b.multiple);
  switch (op) {
    case ScalarOp::cast: return a;
    case ScalarOp::add: return Range{a.lowest + b.lowest, a.highest + b.highest, common};
    case ScalarOp::subtract: return Range{a.lowest - b.highest, a.highest - b.lowest, common};
    case ScalarOp::negative: return Range{-a.highest, -a.lowest, a.multiple};
    case ScalarOp::multiply: return product_range(a, b);
    case ScalarOp::where:
      return Range{std::min(a.lowest, b.lowest), std::max(a.highest, b.highest), common};
    case ScalarOp::minimum:
      return Range{std::min(a.lowest, b.lowest), std::min(a.highest, b.highest), common};
    case ScalarOp::maximum:
      return Range{std::max(a.lowest, b.lowest), std::max(a.highest, b.highest), common};
    case ScalarOp::floor_divide:
      if (a.lowest < 0 || b.lowest < 0) return std::nullopt;
      return Range{b.lowest > 0 ? a.lowest / b.highest : 0,
                   a.highest / std::max<int64_t>(b.lowest, 1)};
    case ScalarOp::remainder:
      if (b.lowest < 0) return std::nullopt;
      return Range{0, std::max<int64_t>(b.highest - 1, 0), common};
    case ScalarOp::shift_left:
    case ScalarOp::shift_right: return shifted_range(op, a, b.known());
    case ScalarOp::bitwise_and:
    case ScalarOp::bitwise_or:
    case ScalarOp::bitwise_xor: return bits_range(op, a, b);
    case ScalarOp::less: return truth(a.highest < b.lowest, a.lowest >= b.highest);
    case ScalarOp::less_equal: return truth(a.highest <= b.lowest, a.lowest > b.highest);
    case ScalarOp::equal:
      return truth(a.known() && a.known() == b.known(),
                   a.highest < b.lowest || b.highest < a.lowest);
    default: return std::nullopt;
  }
}

}  // namespace

Range Range::any(DType dtype) {
  const IntegerRange all = integer_range(dtype);
  return {all.lowest, all.highest};
}

Range Range::exactly(int64_t value) {
  const auto bits = static_cast<uint64_t>(value) | largest_multiple;
  return {value, value, int64_t{1} << std::countr_zero(bits)};
}

Range result_range(ScalarOp op, std::span<const Range> arguments, DType dtype) {
  if (op == ScalarOp::where) arguments = arguments.subspan(1);
  Range range = Range::any(dtype);
  const std::optional<Range> exact = exact_range(op, arguments.front(), arguments.back());
  if (!exact) return range;
  if (exact->lowest >= range.lowest && exact->highest <= range.highest) {
    range = *exact;
  } else if (dtype != boolean) {
    range.multiple = exact->multiple;
  }
  range.lowest = (range.lowest + range.multiple - 1) & -range.multiple;
  range.highest &= -range.multiple;
  return range;
}

}  // namespace weft::kernel
