#include "core/convert.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/half.h"
#include "core/integer_range.h"

namespace weft {
namespace {

/// Elements pass through doubles or 64-bit integers, this many at a time.
constexpr size_t block = 1024;

template <class Stored, class Wide, class Widen>
void read_as(const std::byte* from, std::span<Wide> values, const Widen& widen) {
  for (size_t i = 0; i < values.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, from + i * sizeof stored, sizeof stored);
    values[i] = static_cast<Wide>(+widen(stored));
  }
}

template <class Wide>
void read(const std::byte* from, DType dtype, std::span<Wide> values) {
  const auto same = [](auto value) { return value; };
  switch (dtype) {
    case boolean: return read_as<uint8_t>(from, values, [](uint8_t byte) { return byte != 0; });
    case u8: return read_as<uint8_t>(from, values, same);
    case i8: return read_as<int8_t>(from, values, same);
    case u32: return read_as<uint32_t>(from, values, same);
    case i32: return read_as<int32_t>(from, values, same);
    case i64: return read_as<int64_t>(from, values, same);
    case f16:
      return read_as<uint16_t>(from, values, [](uint16_t bits) { return f16_to_float(bits); });
    case bf16:
      return read_as<uint16_t>(from, values, [](uint16_t bits) { return bf16_to_float(bits); });
    case f32: return read_as<float>(from, values, same);
    case f64: return read_as<double>(from, values, same);
  }
}

template <class Wide, class Narrow>
void write_as(std::span<const Wide> values, std::byte* to, const Narrow& narrow) {
  for (size_t i = 0; i < values.size(); ++i) {
    const auto stored = narrow(values[i]);
    std::memcpy(to + i * sizeof stored, &stored, sizeof stored);
  }
}

int64_t to_integer(int64_t value, DType /*dtype*/) { return value; }

int64_t to_integer(double value, DType dtype) {
  const IntegerRange range = integer_range(dtype);
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(range.lowest)) return range.lowest;
  return value >= static_cast<double>(range.highest) ? range.highest : static_cast<int64_t>(value);
}

/// An inexact f32 is made odd, so that rounding it again cannot meet a false tie.
float round_to_odd(double value) {
  const auto single = static_cast<float>(value);
  if (single == value || !std::isfinite(single)) return single;
  const uint32_t overshot = std::abs(single) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(single) - overshot) | 1);
}

template <class Wide>
void write(std::span<const Wide> values, std::byte* to, DType dtype) {
  const auto odd = [](Wide x) { return round_to_odd(static_cast<double>(x)); };
  const auto whole = [dtype](Wide x) { return to_integer(x, dtype); };
  switch (dtype) {
    case boolean: return write_as(values, to, [](Wide x) { return static_cast<uint8_t>(x != 0); });
    case u8:
    case i8: return write_as(values, to, [&](Wide x) { return static_cast<uint8_t>(whole(x)); });
    case u32:
    case i32: return write_as(values, to, [&](Wide x) { return static_cast<uint32_t>(whole(x)); });
    case i64: return write_as(values, to, whole);
    case f16: return write_as(values, to, [&](Wide x) { return float_to_f16(odd(x)); });
    case bf16: return write_as(values, to, [&](Wide x) { return float_to_bf16(odd(x)); });
    case f32: return write_as(values, to, [](Wide x) { return static_cast<float>(x); });
    case f64: return write_as(values, to, [](Wide x) { return static_cast<double>(x); });
  }
}

template <class Wide>
void convert_through(std::span<const std::byte> from, DType from_type, std::byte* to,
                     DType to_type) {
  const size_t count = from.size() / itemsize(from_type);
  std::array<Wide, block> buffer{};
  for (size_t first = 0; first < count; first += block) {
    const std::span<Wide> values(buffer.data(), std::min(block, count - first));
    read(from.data() + first * itemsize(from_type), from_type, values);
    write<Wide>(values, to + first * itemsize(to_type), to_type);
  }
}

}  // namespace

void convert_elements(std::span<const std::byte> from, DType from_type, std::byte* to,
                      DType to_type) {
  if (from_type == to_type && to_type != boolean) {
    std::ranges::copy(from, to);
  } else if (is_floating(from_type)) {
    convert_through<double>(from, from_type, to, to_type);
  } else {
    convert_through<int64_t>(from, from_type, to, to_type);
  }
}

float round_to_half(double value, DType dtype) {
  const float odd = round_to_odd(value);
  return dtype == f16 ? f16_to_float(float_to_f16(odd)) : bf16_to_float(float_to_bf16(odd));
}

}  // namespace weft
