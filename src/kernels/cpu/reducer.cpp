#include "kernels/cpu/reducer.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/cpu/accessor.h"
#include "kernels/cpu/simd.h"

namespace weft::kernels::cpu {
namespace {

template <class T>
T* lanes_of(Totals& totals) {
  return reinterpret_cast<T*>(totals.values.data());
}

template <class T>
const T* lanes_of(const Totals& totals) {
  return reinterpret_cast<const T*>(totals.values.data());
}

/// Sums and products. Strips are summed on their own first, which keeps long sums accurate.
template <class T, bool is_sum>
class Arithmetic final : public Reducer {
 public:
  using Reducer::Reducer;

  void start(Totals& totals, int64_t lanes) const override {
    strip_routines().fill(&identity, sizeof identity, lanes, totals.values.data());
  }

  void fold_strip(Totals& totals, const void* values, Range positions) const override {
    Total& total = *lanes_of<Total>(totals);
    total = combine(total, strip_total(static_cast<const T*>(values), positions.count));
  }

  void fold_each(Totals& totals, const void* values, int64_t lanes, int64_t) const override {
    if constexpr (sums_f32) {
      strip_routines().sum_each(static_cast<const T*>(values), lanes, lanes_of<Total>(totals));
    } else {
      combine_each(static_cast<const T*>(values), lanes, lanes_of<Total>(totals));
    }
  }

  void merge(Totals& totals, const Totals& later, int64_t lanes) const override {
    combine_each(lanes_of<Total>(later), lanes, lanes_of<Total>(totals));
  }

  void finish(const Totals& totals, int64_t lanes, void* results) const override {
    const Total* values = lanes_of<Total>(totals);
    if (lane_size(output()) == 8) {
      std::memcpy(results, values, lanes * sizeof(Total));
    } else if constexpr (std::is_floating_point_v<T>) {
      strip_routines().round_each(values, lanes, static_cast<float*>(results));
    } else {
      std::copy_n(values, lanes, static_cast<uint32_t*>(results));
      wrap_lanes(output(), results, lanes);
    }
  }

  void reduce_rows(const void* values, int64_t rows, int64_t length, void* results) const override {
    if (!sums_f32 || output() == f64) return Reducer::reduce_rows(values, rows, length, results);
    const auto sum = strip_routines().sum;
    for (int64_t row = 0; row < rows; ++row) {
      static_cast<float*>(results)[row] =
          sum(static_cast<const float*>(values) + row * length, length);
    }
  }

 private:
  using Total = SumOf<T>;
  static constexpr Total identity = is_sum ? 0 : 1;
  static constexpr bool sums_f32 = is_sum && std::is_same_v<T, float>;

  static Total combine(Total a, Total b) { return is_sum ? a + b : a * b; }

  template <class Value>
  static void combine_each(const Value* values, int64_t count, Total* totals) {
    for (int64_t i = 0; i < count; ++i) totals[i] = combine(totals[i], values[i]);
  }

  Total strip_total(const T* values, int64_t count) const {
    if constexpr (sums_f32) {
      if (output() != f64) return strip_routines().sum(values, count);
    }
    Total total = identity;
    for (int64_t i = 0; i < count; ++i) total = combine(total, values[i]);
    return total;
  }
};

/// The largest or smallest value, or the position where it first appears.
template <class T, bool is_max>
class Extreme final : public Reducer {
 public:
  Extreme(DType input, bool gives_position)
      : Reducer(input, gives_position ? i32 : input), gives_position_(gives_position) {}

  void start(Totals& totals, int64_t lanes) const override {
    const T first = worst();
    strip_routines().fill(&first, sizeof first, lanes, totals.values.data());
    std::fill_n(totals.positions.begin(), lanes, 0);
  }

  void fold_strip(Totals& totals, const void* strip, Range positions) const override {
    const T* values = static_cast<const T*>(strip);
    const T best = strip_best(values, positions.count);
    if (!beats(best, *lanes_of<T>(totals))) return;
    *lanes_of<T>(totals) = best;
    if (!gives_position_) return;
    int64_t winner = 0;
    while (beats(best, values[winner])) ++winner;
    totals.positions[0] = static_cast<int32_t>(positions.first + winner);
  }

  void fold_each(Totals& totals, const void* strip, int64_t lanes,
                 int64_t position) const override {
    const T* values = static_cast<const T*>(strip);
    if constexpr (std::is_same_v<T, float>) {
      const auto fold = is_max ? strip_routines().max_each : strip_routines().min_each;
      if (!gives_position_) return fold(values, lanes, lanes_of<T>(totals));
    }
    for (int64_t lane = 0; lane < lanes; ++lane) offer(totals, lane, values[lane], position);
  }

  void merge(Totals& totals, const Totals& later, int64_t lanes) const override {
    for (int64_t lane = 0; lane < lanes; ++lane) {
      offer(totals, lane, lanes_of<T>(later)[lane], later.positions[lane]);
    }
  }

  void finish(const Totals& totals, int64_t lanes, void* results) const override {
    if (gives_position_) {
      std::memcpy(results, totals.positions.data(), lanes * sizeof(int32_t));
    } else {
      std::memcpy(results, totals.values.data(), lanes * sizeof(T));
    }
  }

 private:
  static T worst() {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) return is_max ? -Limits::infinity() : Limits::infinity();
    return is_max ? Limits::lowest() : Limits::max();
  }

  static bool beats(T value, T best) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return !std::isnan(best);
    }
    return is_max ? value > best : value < best;
  }

  static T strip_best(const T* values, int64_t count) {
    if constexpr (std::is_same_v<T, float>) {
      return (is_max ? strip_routines().max : strip_routines().min)(values, count);
    } else {
      T best = values[0];
      for (int64_t i = 1; i < count; ++i) best = beats(values[i], best) ? values[i] : best;
      return best;
    }
  }

  static void offer(Totals& totals, int64_t lane, T value, int64_t position) {
    if (!beats(value, lanes_of<T>(totals)[lane])) return;
    lanes_of<T>(totals)[lane] = value;
    totals.positions[lane] = static_cast<int32_t>(position);
  }

  bool gives_position_;
};

}  // namespace

void Reducer::reduce_rows(const void* values, int64_t rows, int64_t length, void* results) const {
  Totals totals;
  for (int64_t row = 0; row < rows; ++row) {
    start(totals, 1);
    fold_strip(totals, static_cast<const std::byte*>(values) + row * length * lane_size(input_),
               {0, length});
    finish(totals, 1, static_cast<std::byte*>(results) + row * lane_size(output()));
  }
}

std::shared_ptr<const Reducer> make_reducer(ReduceOp op, DType input, DType output) {
  if (input == boolean && op == ReduceOp::sum) op = ReduceOp::max;
  if (input == boolean && op == ReduceOp::prod) op = ReduceOp::min;
  return std::shared_ptr<const Reducer>(
      with_lane_type(input, [&]<class T>(T) -> std::unique_ptr<Reducer> {
        switch (op) {
          case ReduceOp::sum: return std::make_unique<Arithmetic<T, true>>(input, output);
          case ReduceOp::prod: return std::make_unique<Arithmetic<T, false>>(input, output);
          case ReduceOp::max:
          case ReduceOp::argmax:
            return std::make_unique<Extreme<T, true>>(input, op == ReduceOp::argmax);
          default: return std::make_unique<Extreme<T, false>>(input, op == ReduceOp::argmin);
        }
      }));
}

}  // namespace weft::kernels::cpu
