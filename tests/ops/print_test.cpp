// The expected texts are NumPy's.

#include "weft/print.h"

#include <doctest/doctest.h>

#include <cmath>
#include <sstream>

#include "weft/ops.h"

namespace weft {
namespace {

Device host() { return Device::open("cpu"); }

std::string text(const std::vector<double>& values, DType dtype) {
  return to_string(astype(asarray(values, host()), dtype));
}

std::string number_text(double value, DType dtype) {
  return to_string(full({}, value, dtype, host()));
}

TEST_CASE("elements are printed in one notation and width") {
  CHECK(text({1, -2.5, 0.1}, f32) == "[ 1.  -2.5  0.1]");
  CHECK(text({0.3333333333333333, 100}, f64) == "[  0.33333333 100.        ]");
  CHECK(text({0.1, 3.14159}, f16) == "[0.1  3.14]");
  CHECK(text({1e-05, 1.5}, f32) == "[1.0e-05 1.5e+00]");
  CHECK(text({1e+200, -1}, f64) == "[ 1.e+200 -1.e+000]");
  CHECK(text({NAN, -INFINITY, 0.5}, f32) == "[ nan -inf  0.5]");
  CHECK(text({1, 0}, boolean) == "[ True False]");
  CHECK(text({-100, 7}, i8) == "[-100    7]");
  CHECK(text({}, f32) == "[]");
}

TEST_CASE("an array with no axes is printed as a number") {
  CHECK(number_text(3, f32) == "3.0");
  CHECK(number_text(0.1, f16) == "0.1");
  CHECK(number_text(-1.25e-07, f64) == "-1.25e-07");
  CHECK(number_text(1e+20, f32) == "1e+20");
  CHECK(number_text(1, boolean) == "True");
}

TEST_CASE("rows are nested, wrapped and cut short") {
  CHECK(to_string(reshape(arange(8, i32, host()), {2, 2, 2})) ==
        "[[[0 1]\n"
        "  [2 3]]\n"
        "\n"
        " [[4 5]\n"
        "  [6 7]]]");
  CHECK(to_string(reshape(arange(30, i32, host()), {1, 30})) ==
        "[[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
        "  24 25 26 27 28 29]]");
  CHECK(to_string(reshape(arange(2000, i32, host()), {20, 100})) ==
        "[[   0    1    2 ...   97   98   99]\n"
        " [ 100  101  102 ...  197  198  199]\n"
        " [ 200  201  202 ...  297  298  299]\n"
        " ...\n"
        " [1700 1701 1702 ... 1797 1798 1799]\n"
        " [1800 1801 1802 ... 1897 1898 1899]\n"
        " [1900 1901 1902 ... 1997 1998 1999]]");
}

TEST_CASE("arrays go to streams") {
  std::ostringstream stream;
  stream << arange(3, i32, host()) << '!';
  CHECK(stream.str() == "[0 1 2]!");
}

}  // namespace
}  // namespace weft
