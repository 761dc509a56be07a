#include "core/number_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/convert.h"
#include "core/format.h"

namespace weft {
namespace {

constexpr int array_precision = 8;
constexpr double smallest_positional = 1e-4;

/// From here up, a float of this type is written with an exponent.
double positional_limit(DType dtype, double limit_of_f64) {
  return dtype == f64 ? limit_of_f64 : dtype == f16 ? 1e3 : 1e6;
}

/// `value` as the nearest number of type `dtype`, which is what NumPy compares it as.
double rounded_to(double value, DType dtype) {
  if (dtype == f64) return value;
  return dtype == f32 ? static_cast<float>(value) : round_to_half(value, dtype);
}

/// The double with the fewest decimal digits that rounds to this 16-bit float.
double shortest_half(double value, DType dtype) {
  if (value == 0) return value;
  for (int place = static_cast<int>(std::floor(std::log10(std::abs(value))));; --place) {
    const double unit = std::pow(10.0, place);
    const double nearest = std::nearbyint(value / unit);
    // Just above a power of 2 the floats are farther apart, so the other neighbour may fit alone.
    for (const double count : {nearest, nearest + std::copysign(1.0, value - nearest * unit)}) {
      if (round_to_half(count * unit, dtype) == value) return count * unit;
    }
  }
}

/// The shortest decimal that reads back as a finite float: `digits[0].digits[1...] * 10^exponent`.
struct Decimal {
  std::string sign;
  std::string digits;
  int exponent = 0;

  explicit Decimal(std::string_view scientific) {
    const size_t mark = scientific.find('e');
    sign = scientific.front() == '-' ? "-" : "";
    digits = scientific.substr(sign.size(), mark - sign.size());
    std::erase(digits, '.');
    while (digits.size() > 1 && digits.back() == '0') digits.pop_back();
    exponent = std::stoi(std::string(scientific.substr(mark + 1)));
  }

  int decimals() const { return static_cast<int>(digits.size()) - 1; }

  /// With a point, but no zeros after the last digit that counts.
  std::string positional() const {
    if (exponent < 0) return weft::format("{}0.{:0>{}}", sign, digits, decimals() - exponent);
    return sign + weft::format("{:0<{}}", digits, exponent + 1).insert(exponent + 1, ".");
  }
};

Decimal shortest(double value, DType dtype) {
  if (itemsize(dtype) == 2) return Decimal(weft::format("{:.5e}", shortest_half(value, dtype)));
  std::array<char, 32> text{};
  const auto write = [&](auto number) {
    char* const first = text.data();
    return Decimal(
        {first,
         std::to_chars(first, first + text.size(), number, std::chars_format::scientific).ptr});
  };
  return dtype == f32 ? write(static_cast<float>(value)) : write(value);
}

std::string non_finite_text(double value) {
  return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
}

bool needs_exponents(std::span<const double> values, DType dtype) {
  double smallest = INFINITY;
  double largest = 0;
  for (const double value : values) {
    if (value == 0) continue;
    smallest = std::min(smallest, std::abs(value));
    largest = std::max(largest, std::abs(value));
  }
  return largest >= positional_limit(dtype, 1e8) ||
         smallest < rounded_to(smallest_positional, dtype) ||
         rounded_to(largest / smallest, dtype) > 1000;
}

std::vector<std::string> positional_column(std::span<const double> values, DType dtype) {
  std::vector<std::string> texts;
  const auto decimals = [](const std::string& text) { return text.size() - text.find('.') - 1; };
  size_t most_decimals = 0;
  for (const double value : values) {
    std::string text = shortest(value, dtype).positional();
    if (decimals(text) > array_precision) text = weft::format("{:.{}f}", value, array_precision);
    while (text.back() == '0') text.pop_back();
    most_decimals = std::max(most_decimals, decimals(text));
    texts.push_back(text);
  }
  for (std::string& text : texts) text.append(most_decimals - decimals(text), ' ');
  return texts;
}

std::vector<std::string> scientific_column(std::span<const double> values, DType dtype) {
  int precision = 0;
  int exponent_digits = 2;
  for (const double value : values) {
    Decimal decimal = shortest(value, dtype);
    if (decimal.decimals() > array_precision) {
      decimal = Decimal(weft::format("{:.{}e}", value, array_precision));
    }
    precision = std::max(precision, decimal.decimals());
    if (std::abs(decimal.exponent) >= 100) exponent_digits = 3;
  }
  std::vector<std::string> texts;
  for (const double value : values) {
    const Decimal own = shortest(value, dtype);
    const Decimal shown =
        own.decimals() == precision ? own : Decimal(weft::format("{:.{}e}", value, precision));
    texts.push_back(weft::format("{}{}.{:0<{}}e{:+0{}}", shown.sign, shown.digits.front(),
                                 shown.digits.substr(1), precision, shown.exponent,
                                 exponent_digits + 1));
  }
  return texts;
}

}  // namespace

std::string float_text(double value, DType dtype) {
  if (!std::isfinite(value)) return non_finite_text(value);
  const Decimal decimal = shortest(value, dtype);
  const double size = std::abs(value);
  if (size == 0 || (size >= smallest_positional && size < positional_limit(dtype, 1e16))) {
    const std::string text = decimal.positional();
    return text.back() == '.' ? text + '0' : text;
  }
  return weft::format("{}{}{}{}e{:+03}", decimal.sign, decimal.digits.front(),
                      decimal.decimals() > 0 ? "." : "", decimal.digits.substr(1),
                      decimal.exponent);
}

std::vector<std::string> float_column(std::span<const double> values, DType dtype) {
  std::vector<double> finite(values.begin(), values.end());
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  const std::vector<std::string> numbers = needs_exponents(finite, dtype)
                                               ? scientific_column(finite, dtype)
                                               : positional_column(finite, dtype);
  auto number = numbers.begin();
  std::vector<std::string> texts;
  for (const double value : values) {
    texts.push_back(std::isfinite(value) ? *number++ : non_finite_text(value));
  }
  return texts;
}

}  // namespace weft
