// Convolutions in both memory orders, alone and in chains whose temporaries keep channels last.

#include "weft/nn/convolution.h"

#include "conformance/suite.h"

namespace weft::testing {
namespace {

struct Geometry {
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t groups = 1;
};

/// For each group, image and place, the entries under the kernel: (groups, places, depth).
Tensor unfold(const Tensor& x, int64_t kernel, int64_t height, int64_t width, const Geometry& how) {
  const int64_t channels = x.shape[1] / how.groups;
  Tensor rows{{how.groups, x.shape[0] * height * width, channels * kernel * kernel}, x.dtype};
  for (int64_t i = 0; i < rows.shape.elements(); ++i) {
    const int64_t tap = i % rows.shape[2];
    const int64_t place = i / rows.shape[2] % rows.shape[1];
    const int64_t channel = i / rows.shape[2] / rows.shape[1] * channels + tap / kernel / kernel;
    const int64_t row =
        place / width % height * how.stride + tap / kernel % kernel * how.dilation - how.padding;
    const int64_t column = place % width * how.stride + tap % kernel * how.dilation - how.padding;
    const int64_t plane = place / width / height * x.shape[1] + channel;
    const bool inside = row >= 0 && row < x.shape[2] && column >= 0 && column < x.shape[3];
    rows.elements.push_back(inside ? x.elements[(plane * x.shape[2] + row) * x.shape[3] + column]
                                   : reference::Number{});
  }
  return rows;
}

Tensor convolve(const Tensor& x, const Tensor& weight, const Geometry& how) {
  const int64_t kernel = weight.shape[2];
  const auto places = [&](int axis) {
    return (x.length(axis) + 2 * how.padding - how.dilation * (kernel - 1) - 1) / how.stride + 1;
  };
  const Tensor rows = unfold(x, kernel, places(2), places(3), how);
  const int64_t outputs = weight.shape[0] / how.groups;
  const Tensor sums =
      dot_rows(rows, reshape(weight, {how.groups, outputs, rows.shape[2]}), x.dtype);
  const Tensor split = reshape(sums, {how.groups, x.shape[0], places(2), places(3), outputs});
  return reshape(permute_dims(split, {1, 0, 4, 2, 3}),
                 {x.shape[0], weight.shape[0], places(2), places(3)});
}

Array convolve(const Array& x, const Array& weight, const Geometry& how) {
  return nn::conv2d(x, weight, {}, {how.stride, how.padding, how.dilation, how.groups});
}

Input image(Trial& trial, const Shape& shape, DType dtype, bool channels_last) {
  if (!channels_last) return trial.input(shape, dtype);
  const Input stored = trial.input({shape[0], shape[2], shape[3], shape[1]}, dtype);
  return {permute_dims(stored.array, {0, 3, 1, 2}), permute_dims(stored.host, {0, 3, 1, 2})};
}

struct Row {
  Shape x;
  Shape weight;
  Geometry how;
  DType dtype = f32;
  bool channels_last = false;
  Speed needs = Speed::simulated;
};

TEST_CASE("convolutions") {
  const std::vector<Row> rows{
      {{2, 3, 11, 9}, {10, 3, 3, 3}, {.stride = 2, .padding = 1}},
      {{1, 8, 8, 8}, {64, 1, 3, 3}, {.padding = 2, .dilation = 2, .groups = 8}},
      {{2, 16, 7, 6}, {24, 16, 3, 3}, {.padding = 1}, f16, true},
      {{2, 16, 8, 8}, {24, 16, 1, 1}, {.stride = 2}, f16},
      {{1, 5, 2, 2}, {7, 5, 3, 3}, {.padding = 1}},
      {{2, 16, 9, 7}, {16, 1, 3, 3}, {.padding = 1, .groups = 16}, f16, true},
      {{2, 5, 9, 8}, {5, 1, 7, 7}, {.padding = 3, .groups = 5}},
      {{8, 64, 28, 28}, {128, 64, 3, 3}, {.padding = 1}, f16, true, Speed::native},
      {{4, 3, 64, 64}, {64, 3, 7, 7}, {.stride = 2, .padding = 3}, f16, false, Speed::native},
      {{1, 256, 7, 7}, {256, 256, 3, 3}, {.padding = 1}, bf16, true, Speed::native},
  };
  Table table;
  for (const Row& row : rows) {
    const std::string name = weft::format("conv2d {} {} by {}{}", row.dtype, row.x, row.weight,
                                          row.channels_last ? ", channels last" : "");
    table.add(name, row.needs, [row](Trial& trial) {
      trial.expect_same(
          [&](const auto& x, const auto& weight) { return convolve(x, weight, row.how); },
          image(trial, row.x, row.dtype, row.channels_last),
          image(trial, row.weight, row.dtype, row.channels_last));
    });
  }
  table.add(
      "conv2d of an image with its channels last, by a weight without", Speed::software,
      [](Trial& trial) {
        trial.expect_same(
            [](const auto& x, const auto& weight) { return convolve(x, weight, {.padding = 1}); },
            image(trial, {1, 16, 24, 23}, f16, true), trial.input({12, 16, 3, 3}, f16));
      });
  table.add("the same, depthwise", Speed::software, [](Trial& trial) {
    trial.expect_same(
        [](const auto& x, const auto& weight) {
          return convolve(x, weight, {.padding = 1, .groups = 16});
        },
        image(trial, {1, 16, 24, 23}, f16, true), trial.input({16, 1, 3, 3}, f16));
  });
  table.run();
}

TEST_CASE("hard convolutions") {
  Table table;
  table.add("uneven padding", [](Trial& trial) {
    const Array x = reshape(arange(16, f32, trial.device()), {1, 4, 4});
    const Array weight = ones({1, 1, 3, 3}, f32, trial.device());
    trial.expect(nn::conv2d(x, weight, {}, {.stride = 2, .padding = "same"}),
                 reference::tensor({1, 2, 2}, f32, {45, 39, 66, 50}));
  });
  table.run();
}

TEST_CASE("temporaries that keep their channels last") {
  using namespace nn;
  const auto block = [](const auto& x, const auto& weight) {
    const auto first = relu(convolve(x, weight, {.padding = 1}));
    return relu(convolve(first, weight, {.padding = 1}) + first);
  };
  const auto inputs = [](Trial& trial) {
    return std::pair{trial.input({2, 12, 5, 6}), trial.input({12, 12, 3, 3})};
  };
  Table table;
  table.add("a residual block", [&](Trial& trial) {
    const auto [x, weight] = inputs(trial);
    trial.expect_same([&](const auto& a, const auto& b) { return mean(block(a, b), {2, 3}); }, x,
                      weight);
  });
  table.add("consumers that cannot follow the order", [&](Trial& trial) {
    const auto [x, weight] = inputs(trial);
    const auto mixed = [&](const auto& a, const auto& b) {
      const auto flat = reshape(block(a, b), {9, 80});
      return cumulative_sum(slice(flat, 1, 0, 77), 1) + slice(flat, 1, 3, 80);
    };
    trial.expect_same(mixed, x, weight);
  });
  table.add("a held result that was fused away", [&](Trial& trial) {
    const auto [x, weight] = inputs(trial);
    const Array kept = block(x.array, weight.array);
    eval(sum(kept));
    trial.expect(kept, block(x.host, weight.host));
  });
  table.run();
}

}  // namespace
}  // namespace weft::testing
