// The patterns of a transformer's layer, which the planner fuses and merges.

#include "conformance/suite.h"

namespace weft::testing {
namespace {

using namespace nn;

TEST_CASE("decoder patterns") {
  const std::vector<LayerSizes> sizes{
      {f32, 1, 256, 64}, {f16, 1, 128, 32}, {bf16, 1, 64, 16}, {f32, 3, 70, 10}, {f16, 20, 64, 32},
  };
  Table table(Widths::all);
  for (const LayerSizes& layer : sizes) {
    for (const Case& one : decoder_cases(layer)) table.add(one);
  }
  for (const DType dtype : float_types) {
    table.add(weft::format("rotary_embedding {}", dtype), [=](Trial& t) {
      const Input x = t.input({2, 3, 7, 10}, dtype, View::transposed);
      const Input turns = t.input({7, 5}, reference::compute_type(dtype), {0, 130000});
      t.expect_same(
          [](const auto& y, const auto& a) { return rotary_embedding(y, rotary_table(a)); }, x,
          turns);
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
