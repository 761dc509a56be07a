// Loads, stores, atomics and the passing of arguments.

#include <algorithm>
#include <numeric>

#include "backend/harness.h"

namespace weft::backend::testing {
namespace {

using namespace lang;

constexpr uint32_t threads = 64;

/// Reverses the order of pieces of `bytes` bytes.
std::vector<uint8_t> reversed(const std::vector<uint8_t>& data, size_t bytes) {
  std::vector<uint8_t> result;
  for (size_t end = data.size(); end > 0; end -= bytes) {
    result.insert(result.end(), &data[end - bytes], &data[end - bytes] + bytes);
  }
  return result;
}

std::vector<uint8_t> random_bytes(size_t count) {
  const std::vector<uint32_t> words = random_words(count);
  return {words.begin(), words.end()};
}

void check_buffer_widths(const Target& target) {
  for (const uint32_t bytes : {1, 2, 4, 8, 16}) {
    const std::vector<uint8_t> data = random_bytes(threads * bytes);
    const auto out = target.zeros<uint8_t>(data.size());
    target.run(threads, {1, 1, 1}, {target.upload(data), out}, [&] {
      Span::buffer(1, u8).store((threads - 1 - local_index()) * bytes,
                                Span::buffer(0, u8).load(local_index() * bytes, bytes));
    });
    CHECK_MESSAGE(target.download<uint8_t>(out) == reversed(data, bytes), bytes, " bytes");
  }
}

// Each thread brings 16 bytes in pieces of one width, and takes another's in pieces of a second.
void check_shared_widths(const Target& target) {
  const std::vector<uint8_t> data = random_bytes(threads * 16);
  for (const auto& widths :
       {Grid{4, 4}, {8, 4}, {2, 8}, {16, 4}, {4, 16}, {8, 16}, {16, 8}, {1, 16}}) {
    const auto out = target.zeros<uint8_t>(data.size());
    const auto copy = [](const Span& from, Value source, const Span& to, Value place,
                         uint32_t width) {
      for (uint32_t i = 0; i < 16; i += width) to.store(place + i, from.load(source + i, width));
    };
    target.run(threads, {1, 1, 1}, {target.upload(data), out}, [&] {
      const Span shared = Span::shared(u8, threads * 16);
      const Value mine = local_index() * 16;
      copy(Span::buffer(0, u8), mine, shared, mine, widths[0]);
      barrier();
      copy(shared, (threads - 1) * 16 - mine, Span::buffer(1, u8), mine, widths[1]);
    });
    CHECK_MESSAGE(target.download<uint8_t>(out) == reversed(data, 16), widths[0], " then ",
                  widths[1]);
  }
}

void apply_atomics(const Span& cells, Value value) {
  cells.atomic(Atomic::add, 0, value);
  cells.atomic(Atomic::bit_or, 1, value & 0x0ff0);
  cells.atomic(Atomic::bit_and, 2, value | 0xff00ff00);
  cells.atomic(Atomic::max, 3, value);
  // Whatever the order, the old values and the last add up to the first and all the new ones.
  cells.atomic(Atomic::add, 5, cells.atomic(Atomic::exchange, 4, value));
  when(cells.atomic(Atomic::compare_exchange, 6, 99, 7) == 7,
       [&] { cells.atomic(Atomic::add, 7, 1); });
}

void check_atomics(const Target& target) {
  const std::vector<uint32_t> values = random_words(threads);
  const std::vector<uint32_t> initial{0, 0, UINT32_MAX, 0, 0, 0, 7, 0};
  const uint32_t sum = std::accumulate(values.begin(), values.end(), 0U);

  for (const bool in_shared : {false, true}) {
    const auto out = target.upload(initial);
    target.run(threads, {1, 1, 1}, {target.upload(values), out}, [&] {
      const Span buffer = Span::buffer(1, u32);
      const Value value = Span::buffer(0, u32).load(local_index());
      if (!in_shared) return apply_atomics(buffer, value);
      const Span shared = Span::shared(u32, 8);
      when(local_index() == 0, [&] { shared.store(0, buffer.load(0, 8)); });
      barrier();
      apply_atomics(shared, value);
      barrier();
      when(local_index() == 0, [&] { buffer.store(0, shared.load(0, 8)); });
    });
    std::vector<uint32_t> cells = target.download<uint32_t>(out);
    cells[4] += std::exchange(cells[5], 0);
    CHECK(cells ==
          std::vector<uint32_t>{sum, 0x0ff0, 0xff00ff00, std::ranges::max(values), sum, 0, 99, 1});
  }
}

// 32 and 64 words are the common limits of push constants.
void check_many_params(const Target& target) {
  for (const uint32_t count : {30, 31, 62, 63, 101}) {
    const std::vector<uint32_t> values = random_words(count);
    const auto out = target.zeros<uint32_t>(count);
    target.run(1, {1, 1, 1}, {out}, [&] {
      for (uint32_t i = 0; i < count; ++i) Span::buffer(0, u32).store(i, param(values[i]));
    });
    CHECK_MESSAGE(target.download<uint32_t>(out) == values, count, " params");
  }
}

void check_many_buffers(const Target& target) {
  const int count = static_cast<int>(std::min(target.features().max_buffers, 28U));
  std::vector<std::shared_ptr<Buffer>> buffers;
  uint32_t expected = 5;
  for (const uint32_t value : random_words(count)) {
    buffers.push_back(target.upload(std::vector{value}));
    expected = expected * 3 + value;
  }
  target.run(1, {1, 1, 1}, buffers, [&] {
    Value total = param(5);
    for (int i = 0; i < count; ++i) total = total * 3 + Span::buffer(i, u32).load(0);
    Span::buffer(count - 1, u32).store(0, total);
  });
  CHECK(target.download<uint32_t>(buffers.back()) == std::vector{expected});
}

}  // namespace

std::vector<KernelCase> memory_cases() {
  return {{"buffer widths", check_buffer_widths},
          {"shared widths", check_shared_widths},
          {"atomics", check_atomics},
          {"many params", check_many_params},
          {"many buffers", check_many_buffers}};
}

}  // namespace weft::backend::testing
