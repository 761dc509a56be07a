#include "core/half.h"

#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <limits>
#include <string>

namespace weft {
namespace {

struct HalfFormat {
  const char* name;
  int fraction_bits;
  int bias;
  uint16_t infinity;
  float (*widen)(uint16_t);
  uint16_t (*narrow)(float);

  /// A positive pattern's value by the IEEE 754 formula. `infinity` gives the next power of two.
  double value(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits);
    if (exponent == 0) return std::ldexp(fraction, 1 - bias - fraction_bits);
    return std::ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
  }
};

constexpr std::array<HalfFormat, 2> formats{
    {{"f16", 10, 15, 0x7c00, f16_to_float, float_to_f16},
     {"bf16", 7, 127, 0x7f80, bf16_to_float, float_to_bf16}}};
constexpr int sign_bit = 0x8000;
constexpr float infinity = std::numeric_limits<float>::infinity();

TEST_CASE("every finite 16-bit float converts exactly, both ways") {
  for (const HalfFormat& format : formats) {
    for (int bits = 0; bits < format.infinity; ++bits) {
      INFO(std::string(format.name), " ", bits);
      const auto value = static_cast<float>(format.value(bits));
      REQUIRE(format.widen(bits) == value);
      REQUIRE(format.widen(bits | sign_bit) == -value);
      REQUIRE(format.narrow(value) == bits);
      REQUIRE(format.narrow(-value) == (bits | sign_bit));
    }
  }
}

TEST_CASE("narrowing rounds to nearest, and ties to even") {
  for (const HalfFormat& format : formats) {
    for (int below = 0; below < format.infinity; ++below) {
      INFO(std::string(format.name), " ", below);
      const auto tie = static_cast<float>((format.value(below) + format.value(below + 1)) / 2);
      REQUIRE(format.narrow(std::nextafter(tie, 0.0F)) == below);
      REQUIRE(format.narrow(tie) == below + below % 2);
      REQUIRE(format.narrow(std::nextafter(tie, infinity)) == below + 1);
    }
  }
}

TEST_CASE("infinities, NaNs and the sign of zero survive") {
  for (const HalfFormat& format : formats) {
    INFO(std::string(format.name));
    CHECK(format.widen(format.infinity) == infinity);
    CHECK(format.narrow(-infinity) == (format.infinity | sign_bit));
    CHECK(format.narrow(std::numeric_limits<float>::max()) == format.infinity);
    CHECK(std::signbit(format.widen(sign_bit)));
    CHECK(std::isnan(format.widen(format.infinity + 1)));
    // The first has its whole payload in the bits that narrowing drops.
    for (const uint32_t nan : {0x7f800001U, 0x7fc00000U, 0xffffffffU}) {
      CHECK(std::isnan(format.widen(format.narrow(std::bit_cast<float>(nan)))));
    }
  }
}

}  // namespace
}  // namespace weft
