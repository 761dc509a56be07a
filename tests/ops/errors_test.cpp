// What is wrong on the host raises at the call, naming the operation and the values.

#include <doctest/doctest.h>

#include <cmath>

#include "weft/error.h"
#include "weft/nn/functional.h"
#include "weft/random.h"

namespace weft {
namespace {

Device cpu() { return Device::open("cpu"); }
Array array(const Shape& shape, DType dtype = f32) { return zeros(shape, dtype, cpu()); }

#define CHECK_RAISES(Kind, call, message) \
  CHECK_THROWS_WITH_AS(call, doctest::Contains(message), Kind)

TEST_CASE("creation errors") {
  CHECK_RAISES(ValueError, array({2, -3}), "zeros: shape (2, -3) has a negative size");
  CHECK_RAISES(ValueError, array({INT64_MAX, 0, 4}), "has more than 2147483647 elements");
  CHECK_RAISES(ValueError, full({2}, 300, u8, cpu()), "full: 300 does not fit u8");
  CHECK_RAISES(ValueError, full({2}, NAN, i32, cpu()), "full: nan does not fit i32");
  CHECK_RAISES(ValueError, arange(0, 5, 0, i32, cpu()),
               "arange: cannot go from 0 to 5 in steps of 0");
  CHECK_RAISES(ValueError, arange(200, i8, cpu()), "arange: 199 does not fit i8");
  CHECK_RAISES(ValueError, arange(INT64_MIN, INT64_MAX, 1, i64, cpu()), "elements are too many");
  CHECK_RAISES(TypeError, arange(0, 5, 0.5, i32, cpu()), "arange: i32 cannot hold steps of 0.5");
}

TEST_CASE("a broadcast axis that no kernel can count along is refused") {
  const Array line = broadcast_to(array({1}), {(int64_t{1} << 32) + 4});
  CHECK_RAISES(ValueError, matmul(line, line), "an axis of more than 2147483647 elements");
  CHECK_RAISES(ValueError, take(line, array({1}, i64)), "an axis of more than 2147483647 elements");
  CHECK(sum(slice(line, 0, -3, {})).item<float>() == 0);
}

TEST_CASE("view errors") {
  const Array x = array({2, 3});
  CHECK_RAISES(AxisError, x.shape(2), "shape: axis 2 is out of range for shape (2, 3)");
  CHECK_RAISES(AxisError, array({}).shape(0), "shape () has no axes");
  CHECK_RAISES(ValueError, reshape(x, {4, 2}),
               "reshape: the 6 elements of shape (2, 3) do not fit shape (4, 2)");
  CHECK_RAISES(ValueError, reshape(x, {4, -1}), "do not fit shape (4, -1)");
  CHECK_RAISES(ValueError, reshape(x, {INT64_MAX, INT64_MAX, 6}), "do not fit shape");
  CHECK_RAISES(ValueError, reshape(x, {-1, -1}), "Only one size may be -1");
  CHECK_RAISES(ValueError, reshape(array({0}), {0, -1}), "could be any size");
  CHECK_RAISES(ValueError, permute_dims(x, {0}), "permute_dims: 1 axes are given for shape (2, 3)");
  CHECK_RAISES(ValueError, permute_dims(x, {1, -1}), "axis 1 of shape (2, 3) is given twice");
  CHECK_RAISES(ValueError, matrix_transpose(array({3})), "(3,) has fewer than two axes");
  CHECK_RAISES(ValueError, broadcast_to(x, {3}),
               "broadcast_to: shape (2, 3) does not broadcast to (3,)");
  CHECK_RAISES(ValueError, expand_dims(x, 3),
               "expand_dims: axis 3 is out of range for shape (2, 3)");
  CHECK_RAISES(ValueError, squeeze(x, 0), "squeeze: axis 0 of shape (2, 3) has size 2");
  CHECK_RAISES(ValueError, slice(x, 0, 0, 1, 0), "slice: the step is 0");
}

TEST_CASE("elementwise errors") {
  CHECK_RAISES(ValueError, array({2, 3}) + array({4}),
               "add: shapes (2, 3) and (4,) do not broadcast");
  CHECK_RAISES(ValueError, array({2}, u8) * -1, "multiply: -1 does not fit u8");
  CHECK_RAISES(ValueError, pow(array({2}, i32), -1),
               "pow: i32 cannot be raised to the negative power -1");
  CHECK_RAISES(TypeError, -array({2}, boolean), "negative: bool is not supported");
  CHECK_RAISES(TypeError, array({2}) & 1, "bitwise_and: f32 is not an integer type");
  CHECK_RAISES(ValueError, where(array({2}), array({3}), 0), "where: shapes (2,) and (3,)");
  CHECK_THROWS_AS(exp(Array()), Error);
}

TEST_CASE("reduction and sorting errors") {
  const Array x = array({2, 0});
  CHECK_RAISES(ValueError, sum(x, -3),
               "sum: axis -3 is out of range for shape (2, 0). Give one from -2 to 1");
  CHECK_RAISES(ValueError, max(x, 1), "max: a reduced axis of shape (2, 0) is empty");
  CHECK_RAISES(ValueError, argmin(x), "argmin: a reduced axis");
  CHECK_RAISES(ValueError, sort(array({})), "sort: axis -1 is out of range: shape () has no axes");
  CHECK_RAISES(ValueError, top_k(x, 3, 0),
               "top_k: k = 3 is out of range for axis 0 of shape (2, 0)");
}

TEST_CASE("joining and indexing errors") {
  const Array x = array({4, 3});
  CHECK_RAISES(ValueError, concat({}), "concat: there are no arrays");
  CHECK_RAISES(ValueError, concat({x, array({4, 2})}),
               "concat: shapes (4, 3) and (4, 2) may differ only along axis 0");
  CHECK_RAISES(ValueError, stack({x, array({3})}), "stack: shapes (4, 3) and (3,) differ");
  CHECK_RAISES(TypeError, take(x, array({1})), "take: indices must be integers, not f32");
  CHECK_RAISES(IndexError, take(array({0}), array({1}, i32)),
               "take: axis 0 of shape (0,) is empty");
  CHECK_RAISES(ValueError, take_along_axis(x, array({2, 1}, i32)),
               "take_along_axis: indices of shape (2, 1)");
  CHECK_RAISES(ValueError, put_along_axis(x, array({4}, i32), 0),
               "put_along_axis: indices of shape (4,)");
  CHECK_RAISES(TypeError, add_along_axis(array({3}, i32), array({1}, i32), 0.5),
               "floats cannot be added into i32");
  CHECK_RAISES(IndexError, dynamic_slice(x, 0, 3, 2),
               "dynamic_slice: start 3 is out of range. Give one from 0 to 2");
  CHECK_RAISES(ValueError, dynamic_slice(x, 0, 0, 5),
               "a length of 5 does not fit an axis of size 4");
  CHECK_RAISES(ValueError, dynamic_slice(x, 0, array({2}, i32), 1), "start must be one integer");
  CHECK_RAISES(IndexError, update_slice(x, x, 0, -1), "update_slice: start -1 is out of range");
  CHECK_RAISES(ValueError, update_slice(x, array({1, 2}), 0, 0),
               "update_slice: an update of shape (1, 2)");
}

TEST_CASE("matmul errors") {
  const Array x = array({64, 768});
  CHECK_RAISES(
      ValueError, matmul(x, array({10, 768})),
      "matmul: inner sizes differ: (64, 768) @ (10, 768). Did you mean to transpose the second?");
  CHECK_RAISES(ValueError, matmul(x, array({})), "matmul: both arrays need an axis");
  CHECK_RAISES(ValueError, matmul(array({2, 1, 1}), array({3, 1, 1})),
               "batch axes do not broadcast");
  CHECK_RAISES(TypeError, matmul(array({2}), array({2}), f16),
               "matmul: f32 inputs cannot give f16");
}

TEST_CASE("random errors") {
  const random::Key key = random::key(0);
  CHECK_RAISES(TypeError, random::normal(key, {2}, i32, cpu()), "normal: i32 is not a float type");
  CHECK_RAISES(ValueError, random::integers(key, 5, 5, {2}, i32, cpu()),
               "integers: [5, 5) is empty");
  CHECK_RAISES(ValueError, random::integers(key, 0, 257, {2}, u8, cpu()),
               "[0, 257) does not fit u8");
  CHECK_RAISES(ValueError, random::categorical(key, array({2, 0})),
               "categorical: logits of shape (2, 0)");
}

TEST_CASE("neural-network errors") {
  const Array x = array({5, 8});
  CHECK_RAISES(ValueError, nn::gelu(x, "fast"), R"(gelu: approximate is "fast")");
  CHECK_RAISES(ValueError, nn::softmax(x, 2), "softmax: axis 2 is out of range");
  CHECK_RAISES(ValueError, nn::linear(x, array({8, 4})),
               "linear: an input of shape (5, 8) does not match a weight of shape (8, 4)");
  CHECK_RAISES(ValueError, nn::linear(x, x, array({8})), "linear: a bias of shape (8,)");
  CHECK_RAISES(TypeError, nn::embedding(x, x), "embedding: indices must be integers");
  CHECK_RAISES(ValueError, nn::layer_norm(x, {5}), "layer_norm: normalized_shape (5,)");
  CHECK_RAISES(ValueError, nn::rms_norm(x, {8}, array({5})), "rms_norm: the weight has shape (5,)");
  CHECK_RAISES(ValueError, nn::rotary_embedding(x, nn::rotary_table(array({4, 4}))),
               "rotary_embedding: a table of shape");
}

TEST_CASE("attention errors") {
  const Array q = array({4, 3, 8});
  const Array kv = array({2, 5, 8});
  const auto attend = [&](nn::AttentionOptions options) {
    options.enable_gqa = true;
    return nn::scaled_dot_product_attention(q, kv, kv, options);
  };
  CHECK_RAISES(ValueError, nn::scaled_dot_product_attention(q, kv, kv), "set enable_gqa");
  CHECK_RAISES(ValueError, nn::scaled_dot_product_attention(q, q, kv),
               "key and value need the same length");
  CHECK_RAISES(ValueError, attend({.attn_mask = array({5, 3})}),
               "attn_mask of shape (5, 3) does not broadcast");
  CHECK_RAISES(IndexError, attend({.key_length = 6}), "key_length 6 is out of range");
  CHECK_RAISES(ValueError, attend({.window = 2}), "a window needs is_causal");
}

}  // namespace
}  // namespace weft
