// Operands that the CPU's products read in ways of their own: padded windows and quantised weights.

#include <doctest/doctest.h>

#include "core/half.h"
#include "kernels/cpu/host_job.h"

namespace weft::kernels::test {
namespace {

/// A convolution of a square image, over the domain (y, x, output, row, column, channel).
struct ConvolutionCase {
  int64_t channels;
  int64_t stride;  ///< Negative for a mirrored image.
  bool channels_last;

  static constexpr int64_t side = 13;
  static constexpr int64_t window = 3;

  Shape domain() const {
    const int64_t places = (side - 1) / std::abs(stride) + 1;
    return {places, places, 5, window, window, channels};
  }

  int load_windows(HostJob& test, DType dtype) const {
    const int64_t pixel = channels_last ? channels : 1;
    const int64_t row = side * pixel;
    const int64_t corner = (stride < 0 ? side - 1 : 0) - window / 2;
    const int y = test.position(corner, {stride, 0, 0, 1, 0, 0});
    const int x = test.position(corner, {0, stride, 0, 0, 1, 0});
    std::vector<double> image(side * side * channels);
    for (size_t i = 0; i < image.size(); ++i) image[i] = static_cast<double>(i * 37 % 7) + 1;
    const int windows = test.load(dtype, {0, 1, 3, 4, 5}, image);
    Access& access = test.job.terms[windows].access;
    access.offset = corner * (row + pixel);
    access.strides = {stride * row, stride * pixel, 0, row, pixel, channels_last ? 1 : side * side};
    access.guards = {{y, side}, {x, side}};
    access.length = std::ssize(image);
    return windows;
  }
};

TEST_CASE("cpu kernels: windows read zeros from their padding") {
  for (const ConvolutionCase& each :
       {ConvolutionCase{50, 1, true}, {3, 2, false}, {2, -1, false}, {1, -2, true}}) {
    for (const DType dtype : {f32, f16}) {
      INFO(each.channels, " channels, stride ", each.stride);
      HostJob product(Job::Kind::matmul, each.domain(), 0b111000);
      const int windows = each.load_windows(product, dtype);
      product.store(product.dot(f32, windows, product.load(dtype, {2, 3, 4, 5})), {0, 1, 2});
      product.check();

      HostJob copy(Job::Kind::elementwise, each.domain());
      copy.store(each.load_windows(copy, dtype), {2, 5, 3, 4, 0, 1});
      copy.check();
    }
  }
}

/// Weights over the domain (row, pair, column, group, half, byte), whose pairs are swapped in
/// memory.
int load_quantized(HostJob& test) {
  const Shape& domain = test.job.domain;
  std::vector<double> scales(extent(domain, 0b001110));
  for (size_t i = 0; i < scales.size(); ++i) {
    const auto step = static_cast<float>(i % 3);
    scales[i] = float_to_f16(0.5F * (step + 1)) | uint32_t{float_to_f16(-7 * step)} << 16;
  }
  std::vector<double> bytes(scales.size() * domain[5]);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<double>(i * 97 % 257 % 256);

  int codes = test.load(u8, {2, 1, 3, 5}, bytes);
  if (domain[4] == 2)
    codes = test.apply(ScalarOp::nibble, codes, test.position(0, {0, 0, 0, 0, 1, 0}));
  const int weights = test.apply(ScalarOp::dequantize, codes, test.load(u32, {2, 1, 3}, scales));
  test.job.terms[weights].dtype = f32;
  return weights;
}

TEST_CASE("cpu kernels: products with quantised weights") {
  // As (groups, halves, bytes): the usual groups, few, past a block, and an unusual size.
  for (const Shape& depth :
       {Shape{9, 1, 64}, Shape{18, 2, 16}, Shape{1, 1, 32}, Shape{131, 2, 16}, Shape{5, 2, 5}}) {
    for (const int64_t rows : {1, 2, 3, 9}) {
      INFO(to_string(depth), " ", rows);
      HostJob test(rows > matvec_max_rows ? Job::Kind::matmul : Job::Kind::matvec,
                   {rows, 2, 11, depth[0], depth[1], depth[2]}, 0b111000);
      const int left = test.load(f32, {0, 3, 4, 5});
      test.store(test.dot(f32, left, load_quantized(test)), {0, 1, 2});
      test.check();
    }
  }
}

}  // namespace
}  // namespace weft::kernels::test
