#include "weft/nn/init.h"

#include <cmath>
#include <numbers>

#include "core/format.h"
#include "nn/modules/store.h"
#include "ops/arguments.h"
#include "weft/random.h"

namespace weft::nn::init {
namespace {

using Draw = Array (*)(const Shape&, DType, const Device&);

Array draw(std::string_view operation, const Variable& tensor, Draw distribution) {
  const Array old = tensor.get();
  if (!is_floating(old.dtype())) {
    fail<TypeError>("{}: the array is {}. Give one of floats.", operation, old.dtype());
  }
  return distribution(old.shape(), ops::working_type(old.dtype()), old.device());
}

void refill(const Variable& tensor, const Array& values) {
  store(tensor, astype(values, tensor.get().dtype()));
}

void require_range(std::string_view operation, double a, double b) {
  if (!(a <= b)) fail<ValueError>("{}: a is {} and b is {}. Give a <= b.", operation, a, b);
}

/// Winitzki's estimate, good to three digits, and then Newton's method.
Array inverse_erf(const Array& y) {
  constexpr double fit = 0.147;
  const Array logarithm = log((1 - y) * (1 + y));
  const Array middle = 2 / (std::numbers::pi * fit) + logarithm / 2;
  Array x = sign(y) * sqrt(maximum(sqrt(square(middle) - logarithm / fit) - middle, 0));
  for (int step = 0; step < 2; ++step) {
    x = x - (erf(x) - y) * exp(square(x)) / (2 * std::numbers::inv_sqrtpi);
  }
  return x;
}

struct Fans {
  double in;
  double out;
};

Fans fans(std::string_view operation, const Variable& tensor) {
  const Shape shape = tensor.get().shape();
  if (shape.size() < 2) {
    fail<ValueError>("{}: shape {} has no fan in and fan out. Give at least two axes.", operation,
                     shape);
  }
  if (shape.elements() == 0) return {1, 1};
  const auto elements = static_cast<double>(shape.elements());
  return {elements / static_cast<double>(shape[0]), elements / static_cast<double>(shape[1])};
}

double xavier_deviation(std::string_view operation, const Variable& tensor, double gain) {
  const auto [in, out] = fans(operation, tensor);
  return gain * std::sqrt(2 / (in + out));
}

double kaiming_deviation(std::string_view operation, const Variable& tensor, double gain,
                         std::string_view mode) {
  if (mode != "fan_in" && mode != "fan_out") {
    fail<ValueError>(R"({}: mode is "{}". Use "fan_in" or "fan_out".)", operation, mode);
  }
  const auto [in, out] = fans(operation, tensor);
  return gain / std::sqrt(mode == "fan_in" ? in : out);
}

void uniform_with_deviation(const Variable& tensor, double deviation) {
  uniform_(tensor, -std::numbers::sqrt3 * deviation, std::numbers::sqrt3 * deviation);
}

}  // namespace

double calculate_gain(std::string_view nonlinearity, std::optional<double> param) {
  for (const std::string_view linear : {"linear", "conv1d", "conv2d", "conv3d", "conv_transpose1d",
                                        "conv_transpose2d", "conv_transpose3d", "sigmoid"}) {
    if (nonlinearity == linear) return 1;
  }
  if (nonlinearity == "tanh") return 5.0 / 3;
  if (nonlinearity == "relu") return std::numbers::sqrt2;
  if (nonlinearity == "leaky_relu") return std::sqrt(2 / (1 + std::pow(param.value_or(0.01), 2)));
  if (nonlinearity == "selu") return 0.75;
  fail<ValueError>(
      "calculate_gain: \"{}\" is unknown. Use linear, a convolution's name, sigmoid, tanh, relu, "
      "leaky_relu or selu.",
      nonlinearity);
}

void constant_(const Variable& tensor, Scalar value) {
  store(tensor, full_like(tensor.get(), value));
}
void zeros_(const Variable& tensor) { constant_(tensor, 0); }
void ones_(const Variable& tensor) { constant_(tensor, 1); }

void eye_(const Variable& tensor) {
  const Array old = tensor.get();
  if (old.ndim() != 2) fail<ValueError>("eye_: the shape is {}. Give a matrix.", old.shape());
  store(tensor, eye(old.shape(0), old.shape(1), 0, old.dtype(), old.device()));
}

void uniform_(const Variable& tensor, double a, double b) {
  require_range("uniform_", a, b);
  refill(tensor, draw("uniform_", tensor, random::uniform) * (b - a) + a);
}

void normal_(const Variable& tensor, double mean, double std) {
  if (!(std >= 0)) fail<ValueError>("normal_: std is {}. It cannot be negative.", std);
  refill(tensor, draw("normal_", tensor, random::normal) * std + mean);
}

void trunc_normal_(const Variable& tensor, double mean, double std, double a, double b) {
  require_range("trunc_normal_", a, b);
  if (!(std > 0)) fail<ValueError>("trunc_normal_: std is {}. It must be positive.", std);
  constexpr double farthest = 4;  // beyond it, f32 cannot tell the tail's levels apart
  if (const double distance = std::max(a - mean, mean - b) / std; distance > farthest && a < b) {
    fail<ValueError>(
        "trunc_normal_: [{}, {}] lies more than {} deviations from the mean {}. Give a and b as "
        "values, not as multiples of std.",
        a, b, farthest, mean);
  }
  constexpr double below_one = 1 - 0x1p-24;  // the inverse of 1 is infinite
  const double scale = std * std::numbers::sqrt2;
  const double low = std::erf((a - mean) / scale);
  const double high = std::erf((b - mean) / scale);
  const Array level = draw("trunc_normal_", tensor, random::uniform) * (high - low) + low;
  refill(tensor, clip(inverse_erf(clip(level, -below_one, below_one)) * scale + mean, a, b));
}

void xavier_uniform_(const Variable& tensor, double gain) {
  uniform_with_deviation(tensor, xavier_deviation("xavier_uniform_", tensor, gain));
}

void xavier_normal_(const Variable& tensor, double gain) {
  normal_(tensor, 0, xavier_deviation("xavier_normal_", tensor, gain));
}

void kaiming_uniform_(const Variable& tensor, double a, std::string_view mode,
                      std::string_view nonlinearity) {
  const double gain = calculate_gain(nonlinearity, a);
  uniform_with_deviation(tensor, kaiming_deviation("kaiming_uniform_", tensor, gain, mode));
}

void kaiming_normal_(const Variable& tensor, double a, std::string_view mode,
                     std::string_view nonlinearity) {
  const double gain = calculate_gain(nonlinearity, a);
  normal_(tensor, 0, kaiming_deviation("kaiming_normal_", tensor, gain, mode));
}

}  // namespace weft::nn::init
