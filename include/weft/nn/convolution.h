#pragma once

// Convolutions, as in torch.nn.functional. An input is (batch, channels, spatial axes...), and may
// leave the batch out. An undefined `bias` is left out.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "weft/array.h"
#include "weft/nn/sizes.h"

namespace weft::nn {

/// The zeros on both sides of each axis, or "valid" for none, or "same" for a result of
/// ceil(size / stride), at any stride. Where "same" is uneven, the odd zero goes at the end.
class Padding {
 public:
  template <std::integral T>
  Padding(T size) : value_(Sizes(size)) {}
  Padding(std::initializer_list<int64_t> sizes) : value_(Sizes(sizes)) {}
  Padding(Sizes sizes) : value_(std::move(sizes)) {}
  Padding(std::string name) : value_(std::move(name)) {}
  Padding(const char* name) : value_(std::string(name)) {}

  /// One of these is null.
  const Sizes* sizes() const { return std::get_if<Sizes>(&value_); }
  const std::string* name() const { return std::get_if<std::string>(&value_); }

 private:
  std::variant<Sizes, std::string> value_;
};

struct ConvOptions {
  Sizes stride = 1;
  Padding padding = 0;
  Sizes dilation = 1;
  int64_t groups = 1;
};

/// `weight` is (out channels, in channels / groups, kernel...).
Array conv1d(const Array& x, const Array& weight, const Array& bias = {},
             const ConvOptions& options = {});
Array conv2d(const Array& x, const Array& weight, const Array& bias = {},
             const ConvOptions& options = {});

struct ConvTransposeOptions {
  Sizes stride = 1;
  Sizes padding = 0;
  Sizes output_padding = 0;
  int64_t groups = 1;
  Sizes dilation = 1;
};

/// `weight` is (in channels, out channels / groups, kernel...).
Array conv_transpose1d(const Array& x, const Array& weight, const Array& bias = {},
                       const ConvTransposeOptions& options = {});
Array conv_transpose2d(const Array& x, const Array& weight, const Array& bias = {},
                       const ConvTransposeOptions& options = {});

}  // namespace weft::nn
