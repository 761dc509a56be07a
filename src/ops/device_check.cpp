// Inputs are small whole numbers, so every right answer is exact in any order of summation.

#include "ops/device_check.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "core/format.h"
#include "ops/internals.h"
#include "plan/engine.h"
#include "weft/ops.h"

namespace weft {
namespace {

using Values = std::vector<float>;

// Rows long enough to be summed by several subgroups, and sizes that end inside a tile.
constexpr int64_t rows = 20;
constexpr int64_t columns = 136;

Values pattern(int64_t period) {
  Values values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) values[i] = static_cast<float>(i * 5 % period - 4);
  return values;
}

Values scaled_sum(const Values& a, const Values& b) {
  Values result(a.size());
  std::ranges::transform(a, b, result.begin(), [](float x, float y) { return 3 * x + y; });
  return result;
}

Values row_sums(const Values& a) {
  Values sums(rows);
  for (int64_t i = 0; i < rows * columns; ++i) sums[i / columns] += a[i];
  return sums;
}

/// `b` is read as (columns, rows).
Values product(const Values& a, const Values& b) {
  Values result(rows * rows);
  for (int64_t i = 0; i < rows * rows; ++i) {
    for (int64_t k = 0; k < columns; ++k) {
      result[i] += a[i / rows * columns + k] * b[k * rows + i % rows];
    }
  }
  return result;
}

void expect(std::string_view what, const PendingRead& read, const Values& expected) {
  const Values values = read.to_vector<float>();
  const auto [got, wanted] = std::ranges::mismatch(values, expected);
  if (got == values.end()) return;
  fail<DeviceError>("{} gave {} where {} is right. A newer driver may help.", what, *got, *wanted);
}

}  // namespace

std::function<void()> start_known_answers(const Device& device) {
  // An engine of its own over the same back end, so the user's counters and caches stay empty.
  const std::shared_ptr<plan::Engine>& engine = Internals::shared_engine(device);
  const Device scratch = Internals::adopt({engine, &engine->device()});

  const Values a = pattern(11);
  const Values b = pattern(13);
  const Array x = asarray(a, {rows, columns}, scratch);
  const Array y = asarray(b, {rows, columns}, scratch);
  const Array mixed = x * 3 + y;
  const Array sums = sum(x, {1});
  const Array multiplied = matmul(astype(x, f16), astype(reshape(y, {columns, rows}), f16), f32);
  eval({mixed, sums, multiplied});

  return
      [a, b, reads = std::array{mixed.read_async(), sums.read_async(), multiplied.read_async()}] {
        expect("elementwise arithmetic", reads[0], scaled_sum(a, b));
        expect("a sum", reads[1], row_sums(a));
        expect("a matrix product", reads[2], product(a, b));
      };
}

}  // namespace weft
