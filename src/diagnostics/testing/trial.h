#pragma once

// One case on one device: it makes seeded inputs, and gathers what they should come to.

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics/testing/tensor.h"
#include "weft/array.h"

namespace weft::testing {

using reference::Tensor;

/// How an input lies in its buffer. Whatever a view skips holds a value that would spoil a result.
enum class View : uint8_t {
  dense,
  transposed,  ///< The last two axes are stored swapped.
  offset,      ///< Rows are contiguous, but start at odd places.
  stepped,     ///< Every second element of the last axis.
  flipped,     ///< Every axis is stored backwards.
  broadcast,   ///< The first axis has a stride of 0, so its first entry replaces the others.
};
std::string_view to_string(View view);

/// Uniform on [low, high], with whole numbers only for integer types or if `whole` is set.
struct Range {
  double low = -1;
  double high = 1;
  bool whole = false;
};

/// The same values on the device and on the host.
struct Input {
  Array array;
  Tensor host;
};

/// Thrown to leave a case that needs f64 on a device that has none.
struct NeedsF64 {};

class Trial {
 public:
  /// The name seeds the inputs, so they are the same on every device and under every filter.
  Trial(std::string name, Device device, std::string device_name);

  const Device& device() const { return device_; }
  const std::string& device_name() const { return device_name_; }
  void require(DType dtype) const;

  /// A seeded number in [0, count).
  int64_t pick(int64_t count);
  Tensor draw(const Shape& shape, DType dtype, Range range);
  /// Floats lie in [-1, 1], and integers within 100 of 0.
  Tensor draw(const Shape& shape, DType dtype);

  Input upload(const Tensor& values, View view = View::dense);
  Input input(const Shape& shape, DType dtype = f32, View view = View::dense) {
    return upload(draw(shape, dtype), view);
  }
  Input input(const Shape& shape, DType dtype, Range range, View view = View::dense) {
    return upload(draw(shape, dtype, range), view);
  }

  /// `got` is compared once the case has returned, and is evaluated with the case's other results.
  void expect(Array got, Tensor want, std::string label = "");
  /// Applies one formula to the inputs' arrays and to their host tensors.
  template <class Generic, class... Inputs>
  void expect_same(const Generic& formula, const Inputs&... inputs) {
    expect(formula(inputs.array...), formula(inputs.host...));
  }
  /// Reads and compares at once.
  void expect_now(const Array& got, const Tensor& want, std::string_view label = "");
  /// The same, for integers that f64 cannot hold.
  void expect_integers(const Array& got, const std::vector<int64_t>& want, std::string_view label);
  void expect_true(bool condition, std::string_view claim);

  /// `action` must throw `E`, with each of `words` in the message.
  template <class E>
  void expect_error(std::string_view label, const std::function<void()>& action,
                    const std::vector<std::string>& words = {}) {
    try {
      action();
      fail(std::string(label) + ": nothing was raised");
    } catch (const E& error) {
      expect_words(error.what(), words);
    }
  }

  void note(std::string_view text);
  void fail(std::string_view problem);

  // For `run_cases`.
  std::vector<Array> pending_arrays() const;
  int64_t elements_held() const { return elements_held_; }
  void compare_pending();
  /// Empty if the case passed.
  std::string report() const;

 private:
  struct Expectation {
    Array got;
    Tensor want;
    std::string label;
  };
  void expect_words(std::string_view message, const std::vector<std::string>& words);

  std::string name_;
  Device device_;
  std::string device_name_;
  std::mt19937_64 generator_;
  std::vector<Expectation> pending_;
  int64_t elements_held_ = 0;
  std::string notes_;
  std::string problems_;
};

}  // namespace weft::testing
