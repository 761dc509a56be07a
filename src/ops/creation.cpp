#include <bit>
#include <cmath>

#include "core/convert.h"
#include "core/format.h"
#include "core/integer_range.h"
#include "ops/nodes.h"

namespace weft {
namespace ops {
namespace {

template <class T>
T as(const Scalar& scalar) {
  return std::visit([](auto value) { return static_cast<T>(value); }, scalar.value());
}

bool is_real(const Scalar& scalar) { return std::holds_alternative<double>(scalar.value()); }

/// `value`, truncated, if `dtype` holds it.
int64_t to_integer(std::string_view operation, const Scalar& value, DType dtype) {
  const IntegerRange range = integer_range(dtype);
  const bool convertible =
      !is_real(value) || (as<double>(value) >= -0x1p63 && as<double>(value) < 0x1p63);
  if (convertible && range.holds(as<int64_t>(value))) return as<int64_t>(value);
  fail<OverflowError>(
      "{}: {} does not fit {}, which holds {} to {}. Use a wider type.", operation,
      std::visit([](auto number) { return weft::format("{}", number); }, value.value()), dtype,
      range.lowest, range.highest);
}

Array constant_like(std::string_view operation, const Scalar& value, const Array& x,
                    std::optional<DType> dtype, const std::optional<Device>& device) {
  return constant(operation, value, x.shape(), dtype.value_or(x.dtype()),
                  device.value_or(x.device()));
}

Array positions(double count, const Device& device) {
  if (count >= 0x1p31) {
    fail<ValueError>("arange: {} elements are too many; the most is {}.", count, INT32_MAX);
  }
  return iota("arange", {static_cast<int64_t>(std::max(count, 0.0))}, device);
}

Array integer_arange(int64_t start, int64_t stop, int64_t step, DType dtype, const Device& device) {
  if (step > 0 ? start >= stop : start <= stop) return constant("arange", 0, {0}, dtype, device);
  // Unsigned, since the distance may be past the largest i64.
  const auto first = static_cast<uint64_t>(start);
  const auto limit = static_cast<uint64_t>(stop);
  const auto stride = static_cast<uint64_t>(step);
  const uint64_t steps =
      step > 0 ? (limit - first - 1) / stride : (first - limit - 1) / (0 - stride);
  const auto last = static_cast<int64_t>(first + steps * stride);
  const Array index = positions(static_cast<double>(steps) + 1, device);

  if (!is_floating(dtype)) {
    to_integer("arange", last, dtype);
    return affine(index, to_integer("arange", start, dtype), step, dtype);
  }
  const bool small = integer_range(i32).holds(start) && integer_range(i32).holds(last);
  return convert("arange", affine(index, start, step, small ? i32 : i64), dtype);
}

Array real_arange(double start, double stop, double step, DType dtype, const Device& device) {
  const Array index = positions(std::ceil((stop - start) / step), device);
  return astype(convert("arange", index, working_type(dtype)) * step + start, dtype);
}

}  // namespace

uint64_t constant_bits(std::string_view operation, const Scalar& value, DType dtype,
                       Precision precision) {
  if (dtype == boolean) return as<double>(value) != 0 ? 1 : 0;
  if (dtype == i64) return static_cast<uint64_t>(to_integer(operation, value, dtype));
  if (is_integer(dtype)) return static_cast<uint32_t>(to_integer(operation, value, dtype));
  if (dtype == f64) return std::bit_cast<uint64_t>(as<double>(value));
  const bool rounds = dtype != f32 && precision == Precision::of_elements;
  return std::bit_cast<uint32_t>(rounds ? round_to_half(as<double>(value), dtype)
                                        : as<float>(value));
}

Array constant(std::string_view operation, const Scalar& value, const Shape& shape, DType dtype,
               const Device& device, Precision precision) {
  const graph::Constant bits{constant_bits(operation, value, dtype, precision)};
  return make_source(operation, bits, shape, dtype, device);
}

Array iota(std::string_view operation, const Shape& shape, const Device& device) {
  return make_source(operation, graph::Iota{}, shape, i32, device);
}

Array affine(const Array& x, int64_t start, int64_t step, DType dtype) {
  const auto wrapped = [&](int64_t value) {
    return dtype == i64 ? value : static_cast<int32_t>(value);
  };
  Array result = astype(x, dtype == i64 ? i64 : i32);
  if (step != 1) result = result * wrapped(step);
  return astype(result + wrapped(start), dtype);
}

}  // namespace ops

Array full(const Shape& shape, Scalar value, DType dtype, const Device& device) {
  return ops::constant("full", value, shape, dtype, device);
}

Array zeros(const Shape& shape, DType dtype, const Device& device) {
  return ops::constant("zeros", 0, shape, dtype, device);
}

Array ones(const Shape& shape, DType dtype, const Device& device) {
  return ops::constant("ones", 1, shape, dtype, device);
}

Array empty(const Shape& shape, DType dtype, const Device& device) {
  return ops::constant("empty", 0, shape, dtype, device);
}

Array full_like(const Array& x, Scalar value, std::optional<DType> dtype,
                const std::optional<Device>& device) {
  return ops::constant_like("full_like", value, x, dtype, device);
}

Array zeros_like(const Array& x, std::optional<DType> dtype, const std::optional<Device>& device) {
  return ops::constant_like("zeros_like", 0, x, dtype, device);
}

Array ones_like(const Array& x, std::optional<DType> dtype, const std::optional<Device>& device) {
  return ops::constant_like("ones_like", 1, x, dtype, device);
}

Array empty_like(const Array& x, std::optional<DType> dtype, const std::optional<Device>& device) {
  return ops::constant_like("empty_like", 0, x, dtype, device);
}

Array arange(int64_t stop, DType dtype, const Device& device) {
  return arange(0, stop, 1, dtype, device);
}

Array arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype,
             const Device& device) {
  const bool any_real = ops::is_real(start) || ops::is_real(stop) || ops::is_real(step);
  const DType type = dtype.value_or(any_real ? f32 : i64);
  const auto from = ops::as<double>(start);
  const auto to = ops::as<double>(stop);
  const auto by = ops::as<double>(step);
  if (!std::isfinite(from) || !std::isfinite(to) || !std::isfinite(by) || by == 0) {
    fail<ValueError>(
        "arange: cannot go from {} to {} in steps of {}. All must be finite, and the step not 0.",
        from, to, by);
  }
  if (is_floating(type) && any_real) return ops::real_arange(from, to, by, type, device);
  if (from != std::floor(from) || by != std::floor(by)) {
    fail<TypeError>("arange: {} cannot hold steps of {} from {}. Use a float type.", type, by,
                    from);
  }
  const Scalar limit = ops::is_real(stop) ? (by > 0 ? std::ceil(to) : std::floor(to)) : stop;
  const auto whole = [](const Scalar& value) { return ops::to_integer("arange", value, i64); };
  return ops::integer_arange(whole(start), whole(limit), whole(step), type, device);
}

}  // namespace weft
