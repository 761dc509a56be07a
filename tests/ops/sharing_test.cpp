// What only C++ reaches of indexing, writing into the caller's memory, and DLPack.

#include <dlpack/dlpack.h>
#include <doctest/doctest.h>

#include <array>

#include "weft/compile.h"
#include "weft/error.h"
#include "weft/interop/dlpack.h"
#include "weft/kernel.h"
#include "weft/ops.h"

namespace weft {
namespace {

using Ints = std::vector<int32_t>;

Array counting(const Shape& shape) {
  return reshape(arange(shape.elements(), i32, Device::open("cpu")), shape);
}

/// Rows 2 and 0 of a 3 x 4 matrix, without the first column.
struct Producer {
  std::array<int32_t, 12> memory{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  std::array<int64_t, 2> shape{2, 3};
  std::array<int64_t, 2> strides{-8, 1};
  int releases = 0;
  DLManagedTensorVersioned tensor{
      .version = {1, 0},
      .manager_ctx = this,
      .deleter = [](auto* self) { ++static_cast<Producer*>(self->manager_ctx)->releases; },
      .flags = 0,
      .dl_tensor = {memory.data(),
                    {kDLCPU, 0},
                    2,
                    {kDLInt, 32, 1},
                    shape.data(),
                    strides.data(),
                    9 * sizeof(int32_t)}};
};

TEST_CASE("an index is written as a list of entries") {
  Array x = counting({2, 3, 4});
  const Array picked = get_item(x, {-1, newaxis, Slice{.step = -2}, std::vector{0, 3}});
  CHECK(picked.shape() == Shape{2, 1, 2});
  CHECK(picked.to_vector<int32_t>() == Ints{20, 12, 23, 15});

  const Array before = x;
  set_item(x, {std::vector{false, true}, ellipsis, Slice{1}}, -1);
  CHECK(get_item(x, {ellipsis, 0, Slice{0, 2}}).to_vector<int32_t>() == Ints{0, 1, 12, -1});
  CHECK(min(before).item<int32_t>() == 0);
  CHECK_THROWS_AS(get_item(x, {HostIndex<int64_t>{{0}, {2}}}), ValueError);
}

TEST_CASE("copy_to checks the caller's memory") {
  const Array x = matrix_transpose(counting({2, 2}));
  Ints memory(4);
  x.copy_to(std::span(memory));
  CHECK(memory == Ints{0, 2, 1, 3});
  (x + 1).copy_to(std::as_writable_bytes(std::span(memory)));
  CHECK(memory == Ints{1, 3, 2, 4});
  CHECK_THROWS_AS(x.copy_to(std::span(memory).first(3)), ValueError);
  CHECK_THROWS_AS(astype(x, f32).copy_to(std::span(memory)), TypeError);
}

TEST_CASE("copy_into rebinds an ordinary array") {
  Array x = counting({3});
  const Array before = x;
  copy_into(x, flip(x) * 1.5);
  CHECK(x.dtype() == i32);
  CHECK(x.to_vector<int32_t>() == Ints{3, 1, 0});
  CHECK(before.to_vector<int32_t>() == Ints{0, 1, 2});
}

TEST_CASE("a tensor is adopted at its byte offset, written, and released once") {
  Producer producer;
  {
    Array x = dlpack::from_tensor(&producer.tensor);
    CHECK(x.to_vector<int32_t>() == Ints{9, 10, 11, 1, 2, 3});
    copy_into(x, flip(x));
    CHECK(producer.memory == std::array{0, 11, 10, 9, 4, 5, 6, 7, 8, 3, 2, 1});

    const Array rows = asarray(Ints{0, 2}, x.device());
    CHECK_THROWS_AS(copy_into(x, take(x, rows)), IndexError);
    CHECK(producer.memory[1] == 11);

    DLManagedTensor* legacy = dlpack::to_legacy_tensor(x, false);
    CHECK(legacy->dl_tensor.data == &producer.memory[9]);
    x = {};
    CHECK(producer.releases == 0);
    dlpack::release(legacy);
  }
  CHECK(producer.releases == 1);
}

TEST_CASE("what passes through a compiled function or an empty grid leaves shared memory") {
  Producer producer;
  producer.strides = {3, 1};
  producer.tensor.dl_tensor.byte_offset = 0;
  const Array x = dlpack::from_tensor(&producer.tensor);
  const Variable kept;
  const CompiledFunction pass([&](std::span<const Array> given) {
    kept.set(positive(given[0]));
    return std::vector{positive(given[0]), sum(expand_dims(given[0], 0), 0, false, i32),
                       positive(x)};
  });
  std::vector<Array> results = pass(x);
  results.push_back(kept.get());
  const Kernel clear("clear", [](kernel::InOut<int32_t> y) { y[0] = 0; });
  results.push_back(clear.with({.grid = {0}})(x));

  producer.memory.fill(-1);
  for (const Array& result : results) CHECK(result.to_vector<int32_t>() == Ints{0, 1, 2, 3, 4, 5});
}

TEST_CASE("a tensor that is refused is released") {
  Producer producer;
  SUBCASE("version") { producer.tensor.version.major = 2; }
  SUBCASE("device") { producer.tensor.dl_tensor.device.device_type = kDLCUDA; }
  SUBCASE("lanes") { producer.tensor.dl_tensor.dtype.lanes = 4; }
  SUBCASE("shape") { producer.shape[0] = -1; }
  SUBCASE("strides") { producer.strides[0] = INT64_MIN; }
  SUBCASE("data") { producer.tensor.dl_tensor.data = nullptr; }
  CHECK_THROWS_AS(dlpack::from_tensor(&producer.tensor), Error);
  CHECK(producer.releases == 1);
}

TEST_CASE("a copy of the handle keeps its values when a consumer writes") {
  Array x = counting({3});
  const Array other = x;
  DLManagedTensorVersioned* tensor = dlpack::to_tensor(x);
  CHECK(tensor->flags == 0);
  *static_cast<int32_t*>(tensor->dl_tensor.data) = 7;
  dlpack::release(tensor);
  CHECK(x.to_vector<int32_t>() == Ints{7, 1, 2});
  CHECK(other.to_vector<int32_t>() == Ints{0, 1, 2});
}

}  // namespace
}  // namespace weft
