#include "core/format.h"
#include "diagnostics/cases/cases.h"
#include "weft/nn/functional.h"

namespace weft::testing {

std::vector<Case> hard_number_cases() {
  std::vector<Case> cases;
  cases.emplace_back("functions at the edges of their range", [](Trial& t) {
    const Array x = t.upload(vector_of(f32, {-13.24, 20.625, 1000, -1000})).array;
    t.expect(nn::gelu(x, "tanh"), within(vector_of(f32, {0, 20.625, 1000, 0}), 1e-30));
    t.expect(tanh(x), vector_of(f32, {-1, 1, 1, -1}));
  });
  cases.emplace_back("C's rules for pow", [](Trial& t) {
    const Input x = t.upload(vector_of(f32, {-2, -3, 0}));
    t.expect(pow(x.array, 2), vector_of(f32, {4, 9, 0}));
    t.expect(pow(x.array, 3), within(vector_of(f32, {-8, -27, 0}), 8 * 0x1p-19));
    t.expect(pow(x.array, 0), vector_of(f32, {1, 1, 1}));
  });
  for (const DType dtype : {f16, bf16}) {
    cases.emplace_back(weft::format("16-bit sums {}", dtype), [=](Trial& t) {
      const Input twos = t.input({256, 256}, dtype, {2, 2});
      t.expect(mean(twos.array), tensor({}, dtype, {2}));
      t.expect(sum(slice(twos.array, 0, 0, 64)), tensor({}, dtype, {32768}));
    });
  }
  cases.emplace_back("cancellation", [](Trial& t) {
    const Array x = t.upload(vector_of(f32, {40000, 40001, 40002, 40003})).array;
    t.expect(nn::layer_norm(x, {4}),
             within(vector_of(f32, {-1.34164, -0.44721, 0.44721, 1.34164}), 1e-5));
    t.expect(var(x), within(tensor({}, f32, {1.25}), 1e-6));
  });
  cases.emplace_back("constants in fused kernels", [](Trial& t) {
    const Input x = t.upload(vector_of(f32, {-2, 0, 1, 4}));
    t.expect(where(x.array < 0, nan, x.array * (1.0 / 3)),
             vector_of(f32, {nan, 0, 1.0 / 3, 4.0 / 3}));
    t.expect(minimum(x.array * inf, 5), vector_of(f32, {-inf, nan, 5, 5}));
    t.expect(isnan((x.array + inf) * 0), vector_of(boolean, {1, 1, 1, 1}));
    const Array y = t.upload(vector_of(f32, {inf, nan, 0, 2})).array;
    const Array& same = y;
    t.expect(y - same, vector_of(f32, {nan, nan, 0, 0}));
    t.expect(y / same, vector_of(f32, {nan, nan, nan, 1}));
    t.expect((x.array + 1e10) - 1e10, vector_of(f32, {0, 0, 0, 0}));
  });
  cases.emplace_back("a row with nothing to attend to", [](Trial& t) {
    const Input x = t.input({1, 2, 8});
    const Array mask = t.upload(tensor({2, 2}, boolean, {0, 0, 0, 1})).array;
    t.expect(nn::scaled_dot_product_attention(x.array, x.array, x.array, {.attn_mask = mask}),
             x.host * tensor({2, 1}, f32, {0, 1}));
  });
  return cases;
}

}  // namespace weft::testing
