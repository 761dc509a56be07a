#include "diagnostics/testing/trial.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/format.h"
#include "core/half.h"
#include "weft/ops.h"

namespace weft::testing {
namespace {

std::mt19937_64 seeded_by(const std::string& name) {
  std::seed_seq seeds(name.begin(), name.end());
  return std::mt19937_64(seeds);
}

template <class T>
void store(std::byte* place, T value) {
  std::memcpy(place, &value, sizeof(T));
}

void encode(std::byte* place, double value, DType dtype) {
  switch (dtype) {
    case boolean:
    case u8: return store(place, static_cast<uint8_t>(value));
    case i8: return store(place, static_cast<int8_t>(value));
    case u32: return store(place, static_cast<uint32_t>(value));
    case i32: return store(place, static_cast<int32_t>(value));
    case i64: return store(place, static_cast<int64_t>(value));
    case f16: return store(place, float_to_f16(static_cast<float>(value)));
    case bf16: return store(place, float_to_bf16(static_cast<float>(value)));
    case f32: return store(place, static_cast<float>(value));
    case f64: return store(place, value);
  }
}

Array copy_to(const Device& device, const Tensor& x) {
  const size_t width = itemsize(x.dtype);
  std::vector<std::byte> bytes(x.elements.size() * width);
  for (size_t i = 0; i < x.elements.size(); ++i) {
    encode(&bytes[i * width], x.elements[i].value, x.dtype);
  }
  return from_bytes(bytes, x.shape, x.dtype, device);
}

/// Stores the last axis at 1, 1 + step, ... of a longer one, and slices it out again.
Array copy_with_gaps(const Device& device, const Tensor& x, int64_t step) {
  const double poison = is_floating(x.dtype) ? std::numeric_limits<double>::quiet_NaN()
                                             : reference::round_to(119, x.dtype);
  const int64_t stop = 1 + x.length(-1) * step;
  const Tensor stored = map_lanes(x, -1, stop + 2, [&](const reference::Numbers& lane, int64_t) {
    reference::Numbers spread(stop + 2, {poison});
    for (size_t i = 0; i < lane.size(); ++i) spread[1 + i * step] = lane[i];
    return spread;
  });
  return slice(copy_to(device, stored), -1, 1, stop, step);
}

Input present(const Device& device, const Tensor& x, View view) {
  if (x.ndim() == 0 || view == View::dense) return {copy_to(device, x), x};
  if (view == View::transposed && x.ndim() > 1) {
    return {matrix_transpose(copy_to(device, matrix_transpose(x))), x};
  }
  if (view == View::flipped) {
    const Tensor backwards = reshape(flip(reshape(x, {x.shape.elements()}), 0), x.shape);
    return {flip(copy_to(device, backwards)), x};
  }
  if (view == View::broadcast) {
    const Tensor first = slice(x, 0, 0, 1);
    return {broadcast_to(copy_to(device, first), x.shape), broadcast_to(first, x.shape)};
  }
  return {copy_with_gaps(device, x, view == View::offset ? 1 : 2), x};
}

bool matches(double got, reference::Number want) {
  if (std::isnan(want.value)) return std::isnan(got);
  return got == want.value || std::abs(got - want.value) <= want.error;
}

Shape index_of(int64_t position, const Shape& shape) {
  Shape index = shape;
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index;
}

/// Says how many elements are wrong, and shows the first few. Empty if none is.
std::string wrong_elements(const Shape& shape, const std::function<bool(int64_t)>& is_right,
                           const std::function<std::string(int64_t)>& show) {
  std::string shown;
  int64_t wrong = 0;
  const int64_t count = shape.elements();
  for (int64_t i = 0; i < count; ++i) {
    if (!is_right(i) && ++wrong <= 3)
      shown += weft::format("\n    at {}: {}", index_of(i, shape), show(i));
  }
  return wrong == 0
             ? ""
             : weft::format("{} of {} elements of {} are wrong{}", wrong, count, shape, shown);
}

}  // namespace

std::string_view to_string(View view) {
  constexpr std::array names{"dense", "transposed", "offset", "stepped", "flipped", "broadcast"};
  return names.at(static_cast<size_t>(view));
}

Trial::Trial(std::string name, Device device, std::string device_name)
    : name_(std::move(name)),
      device_(std::move(device)),
      device_name_(std::move(device_name)),
      generator_(seeded_by(name_)) {}

void Trial::require(DType dtype) const {
  if (dtype == f64 && !device().supports(f64)) throw NeedsF64{};
}

// The standard's distributions differ between libraries, so the generator's bits are used directly.
int64_t Trial::pick(int64_t count) { return static_cast<int64_t>(generator_() >> 1) % count; }

Tensor Trial::draw(const Shape& shape, DType dtype, Range range) {
  const bool whole = range.whole || !is_floating(dtype);
  return reference::tabulate(shape, dtype, [&](int64_t) {
    const double unit = static_cast<double>(generator_() >> 11) * 0x1p-53;
    const double span = range.high - range.low;
    return range.low + (whole ? std::floor(unit * (span + 1)) : unit * span);
  });
}

Tensor Trial::draw(const Shape& shape, DType dtype) {
  if (is_floating(dtype)) return draw(shape, dtype, {-1, 1});
  if (dtype == boolean) return draw(shape, dtype, {0, 1});
  return draw(shape, dtype, {dtype == u8 || dtype == u32 ? 0.0 : -100.0, 100});
}

Input Trial::upload(const Tensor& values, View view) {
  require(values.dtype);
  note(weft::format("{} {} {}", values.dtype, values.shape, to_string(view)));
  elements_held_ += values.shape.elements();
  return present(device(), values, view);
}

void Trial::expect(Array got, Tensor want, std::string label) {
  if (label.empty()) label = weft::format("result {}", pending_.size());
  elements_held_ += want.shape.elements();
  pending_.push_back({std::move(got), std::move(want), std::move(label)});
}

void Trial::expect_now(const Array& got, const Tensor& want, std::string_view label) {
  if (got.shape() != want.shape || got.dtype() != want.dtype) {
    fail(weft::format("{}: got {} {}, want {} {}", label, got.dtype(), got.shape(), want.dtype,
                      want.shape));
    return;
  }
  const std::vector<double> values = got.to_vector<double>();
  const std::string problem = wrong_elements(
      want.shape, [&](int64_t i) { return matches(values.at(i), want.elements[i]); },
      [&](int64_t i) {
        const auto [value, error] = want.elements[i];
        return weft::format("got {}, want {} within {:.2g}", values[i], value, error);
      });
  if (!problem.empty()) fail(weft::format("{}: {}", label, problem));
}

void Trial::expect_integers(const Array& got, const std::vector<int64_t>& want,
                            std::string_view label) {
  const std::vector<int64_t> values = got.to_vector<int64_t>();
  if (values.size() != want.size()) {
    fail(weft::format("{}: got {} elements, want {}", label, values.size(), want.size()));
    return;
  }
  const std::string problem = wrong_elements(
      got.shape(), [&](int64_t i) { return values[i] == want[i]; },
      [&](int64_t i) { return weft::format("got {}, want {}", values[i], want[i]); });
  if (!problem.empty()) fail(weft::format("{}: {}", label, problem));
}

void Trial::expect_true(bool condition, std::string_view claim) {
  if (!condition) fail(weft::format("not true: {}", claim));
}

void Trial::expect_words(std::string_view message, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    if (message.find(word) == std::string_view::npos) {
      fail(weft::format("the message \"{}\" lacks \"{}\"", message, word));
    }
  }
}

void Trial::note(std::string_view text) {
  constexpr size_t readable = 2000;
  if (notes_.size() < readable) notes_ += weft::format("{}{}", notes_.empty() ? "" : "; ", text);
}

void Trial::fail(std::string_view problem) { problems_ += weft::format("\n  {}", problem); }

std::vector<Array> Trial::pending_arrays() const {
  std::vector<Array> arrays;
  arrays.reserve(pending_.size());
  for (const Expectation& expectation : pending_) arrays.push_back(expectation.got);
  return arrays;
}

void Trial::compare_pending() {
  for (const auto& [got, want, label] : pending_) expect_now(got, want, label);
  pending_.clear();
}

std::string Trial::report() const {
  if (problems_.empty()) return "";
  return weft::format("[{}] {}\n  given {}{}", device_name_, name_, notes_, problems_);
}

}  // namespace weft::testing
