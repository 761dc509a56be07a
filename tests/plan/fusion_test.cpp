#include <doctest/doctest.h>

#include "plan/gpus.h"
#include "weft/nn/convolution.h"

namespace weft::testing {
namespace {

int dispatches(const Array& array) { return explain(array).dispatches; }
bool mentions(const Array& array, const char* words) {
  return explain(array).text.find(words) != std::string::npos;
}

TEST_CASE("these are one dispatch each") {
  for (const Device& gpu : {large_gpu(), portable_gpu(), Device::open("cpu")}) {
    CAPTURE(gpu.id());
    const Array x = stored({64, 768}, gpu);
    const Array w = stored({768, 768}, gpu);
    const Array b = stored({768}, gpu);
    const Array row = stored({1, 768}, gpu);
    const Array ids = stored({64}, gpu, i32);

    CHECK(dispatches(nn::gelu(x * b + b) * 2 + x) == 1);
    CHECK(dispatches(nn::gelu(matmul(x, w) + b) + x) == 1);
    CHECK(dispatches(reshape(matrix_transpose(x + b), {-1}) * 2) == 1);
    CHECK(dispatches(nn::embedding(ids, w) + x) == 1);
    CHECK(dispatches(sum(x * x, 1) + 1) == 1);
    CHECK(dispatches(nn::softmax(x, 1)) == 1);
    CHECK(dispatches(nn::softmax(x, 0)) == 1);
    CHECK(dispatches(nn::layer_norm(x, {768}, b, b)) == 1);
    CHECK(dispatches(nn::linear(nn::rms_norm(row, {768}, b), w)) == 1);
    CHECK(dispatches(nn::silu(nn::linear(row, w)) * matmul(row, w)) == 1);

    const Array weights = exp(x - max(x, 1, true));
    CHECK(dispatches(weights / sum(weights, 1, true)) == 1);
    const Array centred = x - mean(x, 1, true);
    CHECK(dispatches(centred / sqrt(mean(centred * centred, 1, true) + 1e-5) * b) == 1);
  }
}

TEST_CASE("a convolution is one dispatch with its padding and what follows it") {
  for (const Device& gpu : {large_gpu(), portable_gpu(), Device::open("cpu")}) {
    CAPTURE(gpu.id());
    const Array x = stored({8, 32, 28, 28}, gpu);
    const Array channels = stored({32}, gpu);
    const auto layer = [&](const Array& input, int64_t groups) {
      const Array weight = permute_dims(stored({32, 3, 3, 32 / groups}, gpu), {0, 3, 1, 2});
      return nn::relu(nn::conv2d(input, weight, channels, {.padding = 1, .groups = groups}));
    };
    for (const int64_t groups : {1, 4, 32}) {
      const Array twice = layer(layer(x, groups), groups);
      CHECK(dispatches(layer(x, groups)) == 1);
      CHECK(dispatches(twice) == 2);
      CHECK(explain(twice).temporary_bytes == x.nbytes());
    }
    const Array plain = stored({32, 32, 3, 3}, gpu);
    CHECK(dispatches(nn::conv2d(x, plain)) == 1);
    // A GPU copies the weight into the order of an image that has its channels last.
    CHECK(dispatches(nn::conv2d(nn::conv2d(x, plain), plain)) == (gpu.id() == "cpu" ? 2 : 3));
  }
}

TEST_CASE("a norm that feeds a matmul is stored in its own type") {
  const Device gpu = large_gpu();
  const Array x = stored({512, 768}, gpu);
  const Array y = nn::linear(nn::layer_norm(x, {768}), stored({768, 768}, gpu));
  CHECK(explain(y).temporary_bytes == x.nbytes());
}

TEST_CASE("independent products share their barriers") {
  const Device gpu = large_gpu();
  const Array x = stored({64, 64}, gpu);
  const auto branch = [&] { return nn::softmax(matmul(x, stored({64, 64}, gpu)), 1); };
  const Explanation plan = explain(std::vector{branch(), branch(), branch()});
  CHECK(plan.dispatches == 6);
  CHECK(plan.barriers == 1);
}

TEST_CASE("views and stored arrays need no dispatch") {
  const Array x = stored({4, 6, 8}, large_gpu());
  CHECK(dispatches(x) == 0);
  CHECK(dispatches(slice(flip(permute_dims(x, {2, 0, 1})), 0, 1, 7, 2)) == 0);
}

TEST_CASE("a matmul is never computed twice") {
  const Device gpu = large_gpu();
  const Array product = matmul(stored({64, 64}, gpu), stored({64, 64}, gpu));
  CHECK(dispatches(product + matrix_transpose(product)) == 2);
  CHECK(dispatches(expand_dims(product, 0) + stored({9, 64, 64}, gpu)) == 2);
}

TEST_CASE("the kernel suits the shape and the device") {
  for (const bool has_tiles : {true, false}) {
    const Device gpu = has_tiles ? large_gpu() : portable_gpu();
    const Array w = stored({512, 512}, gpu);
    CHECK(mentions(matmul(w, w), "matmul_tiles") == has_tiles);
    CHECK(mentions(matmul(stored({8, 512}, gpu), w), "matvec"));
    CHECK(mentions(matmul(w, stored({512}, gpu)), "matvec"));
    CHECK(mentions(sum(stored({1 << 22}, gpu)), "combine_parts"));

    const Array keys = stored({1, 2, 4096, 64}, gpu);
    CHECK(mentions(nn::scaled_dot_product_attention(keys, keys, keys), "attention_tiles") ==
          has_tiles);
    const Array query = stored({1, 2, 1, 64}, gpu);
    CHECK(mentions(nn::scaled_dot_product_attention(query, keys, keys), "attention_combine"));
  }
}

TEST_CASE("matvecs of one input merge, with their norm, rotation and cache writes") {
  const Device gpu = large_gpu();
  const auto project = [&] {
    const Array table = stored({1, 2, 2, 32}, gpu, f32);
    const Array normed = nn::rms_norm(stored({1, 512}, gpu), {512}, stored({512}, gpu));
    const auto heads = [&] {
      return reshape(nn::linear(normed, stored({512, 512}, gpu)), {8, 1, 64});
    };
    const auto cached = [&](const Array& x) {
      return update_slice(stored({8, 256, 64}, gpu), x, 1, 5);
    };
    return std::vector{nn::rotary_embedding(heads(), table),
                       cached(nn::rotary_embedding(heads(), table)), cached(heads())};
  };
  const std::vector<Array> results = project();
  CHECK(explain(results).dispatches == 1);
  change_options(gpu, [](plan::Options& options) { options.merging = false; });
  CHECK(explain(results).dispatches == 3);
  CHECK(explain(results).barriers == 0);
}

TEST_CASE("fusion keeps within the device's bindings and a kernel's size") {
  const auto total_of_40 = [](const Device& gpu) {
    Array total = stored({100}, gpu);
    for (int i = 1; i < 40; ++i) total = total + stored({100}, gpu);
    return dispatches(total);
  };
  CHECK(total_of_40(large_gpu()) == 2);
  CHECK(total_of_40(portable_gpu()) == 10);

  Array chain = stored({100}, large_gpu());
  for (int i = 0; i < 1000; ++i) chain = chain * 3;
  CHECK(dispatches(chain) > 5);
  CHECK(dispatches(chain) < 50);
}

TEST_CASE("each optimisation has an off switch") {
  const Device gpu = large_gpu();
  const Array x = stored({64, 64}, gpu);
  const std::vector<Array> independent{exp(x) + 1, matmul(x, x)};
  CHECK(explain(independent).barriers == 0);
  change_options(gpu, [](plan::Options& options) { options.overlap = false; });
  CHECK(explain(independent).barriers == 1);
  change_options(gpu, [](plan::Options& options) { options.fusion = false; });
  CHECK(explain(independent).dispatches == 3);
  change_options(gpu, [](plan::Options& options) { options.tiles = false; });
  CHECK_FALSE(mentions(matmul(x, x), "matmul_tiles"));
  CHECK(explain(sum(stored({4, 1024}, gpu), 1)).code.find("subgroup_add") != std::string::npos);
  change_options(gpu, [](plan::Options& options) { options.subgroups = false; });
  CHECK(explain(sum(stored({4, 1024}, gpu), 1)).code.find("subgroup") == std::string::npos);
}

TEST_CASE("a matmul works beside as many axes as a shape holds") {
  const Shape full{2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2};
  const Array x = asarray(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}, full, Device::open("cpu"));
  const Array batch = reshape(x, {2, 2, 2});
  const std::vector<float> squares{7, 10, 15, 22, 67, 78, 91, 106};
  CHECK(matmul(x, x).shape() == full);
  CHECK(matmul(x, x).to_vector<float>() == squares);
  CHECK(abs(reshape(matmul(batch, batch), full)).to_vector<float>() == squares);
}

}  // namespace
}  // namespace weft::testing
