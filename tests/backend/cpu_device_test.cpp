#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "backend/cpu/device.h"
#include "lang/memory.h"
#include "weft/error.h"

namespace weft::backend::cpu {
namespace {

using namespace lang;

template <class T>
std::shared_ptr<Buffer> upload(Device& device, const std::vector<T>& values) {
  auto buffer = device.allocate(values.size() * sizeof(T));
  device.write(*buffer, 0, std::as_bytes(std::span(values)));
  return buffer;
}

template <class T>
std::vector<T> values_of(Readback& readback) {
  std::vector<T> values(readback.wait().size() / sizeof(T));
  std::memcpy(values.data(), readback.wait().data(), readback.wait().size());
  return values;
}

TEST_CASE("cpu device: host programs run in order, and a readback keeps its moment") {
  const auto device = open();
  std::vector<uint32_t> numbers(1'500'001);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto buffer = upload(*device, numbers);
  const auto before = device->read(*buffer, 0, buffer->bytes());

  const HostProgram append_digit(
      [](std::span<std::byte* const> buffers, std::span<const uint32_t> params) {
        CHECK(reinterpret_cast<uintptr_t>(buffers[0]) % 64 == 0);
        uint32_t& second = reinterpret_cast<uint32_t*>(buffers[0])[1];
        second = second * 10 + params[0];
      });
  const std::array buffers{buffer.get()};
  const std::array<uint32_t, 2> digits{2, 3};
  const std::array dispatches{
      Dispatch{&append_digit, {5, 1, 1}, buffers, std::span(digits).first(1)},
      Dispatch{&append_digit, {1, 1, 1}, buffers, std::span(digits).last(1)}};
  device->submit(dispatches);
  CHECK(device->submit_timed(dispatches).size() == 2);

  CHECK(values_of<uint32_t>(*device->read(*buffer, 4, 4)).front() == 12323);
  CHECK(values_of<uint32_t>(*before) == numbers);
  CHECK_THROWS_AS(device->read(*buffer, 4, buffer->bytes()), ValueError);
  CHECK_THROWS_AS(open_simulated_gpu({})->submit(dispatches), DeviceError);
}

TEST_CASE("cpu device: memory is counted, refused when short, and may outlive the device") {
  auto device = open();
  auto buffer = device->allocate(1 << 20);
  CHECK(device->memory().used == 1 << 20);
  CHECK_THROWS_AS(device->allocate(device->info().memory_bytes.value() - (16 << 20)), MemoryError);
  CHECK_THROWS_AS(device->allocate(UINT64_MAX), MemoryError);
  buffer.reset();
  CHECK(device->memory().used == 0);
  CHECK(device->memory().peak == 1 << 20);
  CHECK(device->memory().free < device->memory().total);

  buffer = device->allocate(0);
  device.reset();
  CHECK(buffer->bytes() == 0);
}

TEST_CASE("cpu device: tiles of uneven shapes multiply, at every subgroup width") {
  constexpr uint32_t m = 16;
  constexpr uint32_t n = 32;
  constexpr uint32_t k = 48;
  std::vector<int32_t> inputs(m * k + k * n);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = static_cast<int32_t>(i * i % 251) - 125;
  std::vector<int32_t> expected(m * n);
  for (size_t i = 0; i < expected.size(); ++i) {
    for (size_t j = 0; j < k; ++j)
      expected[i] += 2 * inputs[i / n * k + j] * inputs[m * k + i % n * k + j];
  }

  for (const DType dtype : {f16, bf16, i8}) {
    for (const uint32_t width : {4, 8, 16, 32, 64}) {
      CAPTURE(width);
      const TileShape shape{dtype, m, n, k};
      const Features features{.subgroup_size = width, .tiles = {shape}};
      const Traced traced = trace("tiles", features, 2 * width, [&] {
        use_tiles(shape);
        const Span staged = Span::shared(dtype, inputs.size());
        const Span sums = Span::shared(dtype == i8 ? i32 : f32, m * n);
        loop(local_index() * 4, inputs.size(), 8 * width, [&](Value i) {
          std::vector<Value> values = Span::buffer(0, i32).load(i, 4);
          for (Value& value : values) value = convert(value, compute_type(dtype));
          staged.store(i, values);
        });
        barrier();
        const Variable sum(tile_zero());
        // The second subgroup goes round twice, and the first once.
        loop(0, local_index() / width + 1, 1, [&](Value) {
          sum.set(tile_mul_add(staged.load_tile(Type::tile_a, 0, k),
                               staged.load_tile(Type::tile_b, m * k, k, true), sum.get()));
        });
        when(local_index() >= width, [&] { sums.store_tile(0, n, sum.get()); });
        barrier();
        loop(local_index(), m * n, 2 * width,
             [&](Value i) { Span::buffer(1, i32).store(i, convert(sums.load(i), Type::i32)); });
      });
      const auto device = open_simulated_gpu(features);
      const auto in = upload(*device, inputs);
      const auto out = device->allocate(m * n * 4);
      const auto program = device->compile(std::array{&traced.kernel}).front();
      device->submit(
          std::array{Dispatch{program.get(), {1, 1, 1}, std::array{in.get(), out.get()}}});
      CHECK(values_of<int32_t>(*device->read(*out, 0, out->bytes())) == expected);
    }
  }
}

}  // namespace
}  // namespace weft::backend::cpu
