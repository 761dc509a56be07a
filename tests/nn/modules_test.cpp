// Modules as C++ users write them. tests/python compares each layer's numbers with PyTorch's.

#include <doctest/doctest.h>

#include "io/scratch.h"
#include "weft/error.h"
#include "weft/nn.h"
#include "weft/safetensors.h"

namespace weft::nn {
namespace {

using Floats = std::vector<float>;

Placement on_cpu() { return {Device::open("cpu")}; }
Array values(const Floats& floats, const Shape& shape) {
  return asarray(floats, shape, *on_cpu().device);
}
Array blank(const Shape& shape) { return ones(shape, f32, *on_cpu().device); }

std::vector<std::string> keys(const Module& module) {
  std::vector<std::string> names;
  for (const auto& [name, value] : module.state_dict()) names.push_back(name);
  return names;
}

struct Scaled : Module {
  std::shared_ptr<Linear> fc = register_module("fc", Linear(2, 1, true, on_cpu()));
  Variable scale = register_parameter("scale", values({10}, {1}));

  Scaled() : Module("Scaled") {
    set("fc.weight", values({1, 2}, {1, 2}));
    init::constant_(variable("fc.bias"), 3);
  }
  Array forward(const Array& x) const override { return fc->forward(x) * scale.get(); }
};

TEST_CASE("a subclass names, runs and prints its members") {
  const Scaled model;
  CHECK(model(values({4, 5}, {1, 2})).item<float>() == 170);
  CHECK(keys(model) == std::vector<std::string>{"scale", "fc.weight", "fc.bias"});
  CHECK(to_string(model) == "Scaled(\n  (fc): Linear(in_features=2, out_features=1)\n)");
  CHECK_THROWS_WITH_AS(model.set("fc.weight", blank({3})), doctest::Contains("(1, 2)"), ValueError);
  CHECK_THROWS_WITH_AS(model.get("fc.wait"), doctest::Contains("fc.wait"), ValueError);
}

TEST_CASE("a compiled function follows assignments, modes and new members") {
  Sequential model{Scaled(), Dropout(1)};
  const auto run = compile([&](std::span<const Array> x) { return std::vector{model(x[0])}; });
  const auto result = [&] { return run(values({4, 5}, {1, 2}))[0].item<float>(); };
  CHECK(result() == 0);
  model.eval();
  CHECK(result() == 170);
  model.set("0.scale", values({-1}, {1}));
  CHECK(result() == -17);
  model.append(LeakyReLU(0.5));
  CHECK(result() == -8.5);
  model[-1].set_setting("negative_slope", 2);
  CHECK(result() == -34);
}

TEST_CASE("a module survives a file, in the type of the one that loads it") {
  const Scratch scratch;
  const auto path = scratch.path() / "model.safetensors";
  Scaled().save(path);
  Scaled other;
  init::zeros_(other.scale);
  other.to(f16).load(path);
  CHECK(other.scale.get().dtype() == f16);
  CHECK(other.scale.get().item<float>() == 10);
  CHECK(safetensors_metadata(path) == Metadata{{"format", "pt"}});

  CHECK_THROWS_AS(save_safetensors(path, {{"a", blank({1})}, {"a", blank({1})}}), ValueError);
  CHECK_THROWS_AS(save_safetensors(path, {{"\xff", blank({1})}}), IoError);
  CHECK(load_safetensors(path, *on_cpu().device).size() == 3);
}

TEST_CASE("each constructor passes its arguments on") {
  const Placement cpu = on_cpu();
  const Sequential model{
      Conv2d(2, 4, {3, 1}, {.stride = 2, .padding = "same", .groups = 2, .bias = false}, cpu),
      BatchNorm2d(4, {.momentum = {}}, cpu),
      InstanceNorm2d(4, {.affine = true}, cpu),
      GroupNorm(2, 4, 1e-3, false, cpu),
      ConvTranspose2d(4, 3, 2, {.stride = 2}, cpu),
      Upsample({.scale_factor = {2}}),
      MaxPool2d(3, {.ceil_mode = true}),
      AvgPool2d(2, {.stride = 1}),
      AdaptiveMaxPool2d({same_size, 2}),
      Flatten(2),
      LayerNorm(10, 1e-5, true, false, cpu),
      RMSNorm({3, 10}, 0.5, false, cpu),
      Softmax(1),
      GlobalAvgPool(true)};
  CHECK(model(blank({2, 2, 8, 8})).shape() == Shape{2, 3, 1});
  CHECK(to_string(model) == R"(Sequential(
  (0): Conv2d(in_channels=2, out_channels=4, kernel_size=(3, 1), stride=(2, 2), padding='same', groups=2, bias=False)
  (1): BatchNorm2d(num_features=4, momentum=None)
  (2): InstanceNorm2d(num_features=4, affine=True)
  (3): GroupNorm(num_groups=2, num_channels=4, eps=0.001, affine=False)
  (4): ConvTranspose2d(in_channels=4, out_channels=3, kernel_size=(2, 2), stride=(2, 2))
  (5): Upsample(scale_factor=(2.0,))
  (6): MaxPool2d(kernel_size=3, stride=3, ceil_mode=True)
  (7): AvgPool2d(kernel_size=2, stride=1)
  (8): AdaptiveMaxPool2d(output_size=(None, 2))
  (9): Flatten(start_dim=2)
  (10): LayerNorm(normalized_shape=(10,), bias=False)
  (11): RMSNorm(normalized_shape=(3, 10), eps=0.5, elementwise_affine=False)
  (12): Softmax(dim=1)
  (13): GlobalAvgPool(keepdims=True)
))");
  CHECK_THROWS_WITH_AS(Layer("Linear", {{"in_features", 2}}), doctest::Contains("out_features"),
                       TypeError);
}

TEST_CASE("an encoder holds copies of its block") {
  const TransformerEncoderLayer block(4, 2, {.dim_feedforward = 8, .dropout = 0}, on_cpu());
  const TransformerEncoder encoder(block, 2);
  CHECK(encoder.parameter_count() == 2 * block.parameter_count());
  const Array x = values({1, 2, 3, 4, 0, -1, 5, 2}, {2, 4});
  const AttentionMasks causal{.is_causal = true};
  const Array twice = block.forward(block.forward(x, causal), causal);
  CHECK(max(abs(encoder.forward(x, causal) - twice)).item<float>() < 1e-5);
  CHECK(max(abs(encoder(x) - twice)).item<float>() > 1e-4);
}

TEST_CASE("the builder infers sizes, and names the layer that does not fit") {
  ModelBuilder builder({1, 3, 8, 8}, on_cpu());
  builder.conv2d(4, 3, {.padding = 1}).batch_norm().relu().max_pool(2).flatten().dropout();
  CHECK_THROWS_WITH_AS(builder.add(Linear(5, 2, true, on_cpu())),
                       doctest::Contains("layer 6 (Linear), on an input of shape (1, 64)"),
                       ValueError);
  const Sequential model = builder.linear(10).build();
  CHECK(model(blank({5, 3, 8, 8})).shape() == Shape{5, 10});
  CHECK(builder.summary().ends_with("Total parameters: 770"));

  ModelBuilder text({2, 5}, on_cpu());
  text.embedding(11, 8).attention(2, true).layer_norm().transformer(4, {.dim_feedforward = 4});
  CHECK(text.output_shape() == Shape{2, 5, 8});
}

}  // namespace
}  // namespace weft::nn
