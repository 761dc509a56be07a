// Seeded random graphs, which reach the fusions that nobody thought to list. `WEFT_TEST_SEEDS` sets
// how many there are.

#include <algorithm>
#include <cmath>
#include <string>

#include "conformance/suite.h"
#include "core/os.h"

namespace weft::testing {
namespace {

using nn::softmax;

/// Grows a graph step by step, on the device and on the host together.
class Graph {
 public:
  Graph(Trial& trial, DType dtype) : t_(trial), dtype_(dtype) {
    Shape shape;
    for (int64_t axes = 1 + t_.pick(3); axes > 0; --axes) shape.push_back(some_length());
    values_.push_back(fresh(shape));
  }

  void grow() {
    constexpr std::array steps{&Graph::view,   &Graph::view,    &Graph::regroup, &Graph::unary,
                               &Graph::binary, &Graph::binary,  &Graph::binary,  &Graph::reduce,
                               &Graph::reduce, &Graph::product, &Graph::join,    &Graph::index};
    const size_t chosen = t_.pick(3) == 0 ? t_.pick(std::ssize(values_)) : values_.size() - 1;
    t_.note(weft::format("v{} of v{}", values_.size(), chosen));
    const Input result = (this->*steps.at(t_.pick(steps.size())))(values_[chosen]);
    if (is_tame(result.host)) values_.push_back(result);
    if (t_.pick(15) == 0) eval(values_.back().array);
  }

  /// The last value, and a few others. The rest are dropped, and so may be fused away.
  void expect_some() {
    for (size_t i = 0; i < values_.size(); ++i) {
      if (i + 1 == values_.size() || t_.pick(5) == 0) {
        t_.expect(values_[i].array, values_[i].host, weft::format("v{}", i));
      }
    }
  }

 private:
  /// Small enough to be quick, far from overflow, and known well enough to show a fault.
  static bool is_tame(const Tensor& x) {
    return x.ndim() > 0 && x.ndim() <= 5 && x.shape.elements() <= 20'000 &&
           std::ranges::all_of(x.elements, [](reference::Number element) {
             return std::abs(element.value) < 1000 && element.error < 0.1;
           });
  }

  int64_t some_length() { return std::array{1, 2, 3, 4, 5, 8, 16, 17, 33, 64}.at(t_.pick(10)); }
  int some_axis(const Input& x) { return static_cast<int>(t_.pick(x.host.ndim())); }

  Input fresh(const Shape& shape) {
    const View view = t_.pick(2) == 0 ? View::dense : all_views.at(t_.pick(all_views.size()));
    return t_.input(shape, dtype_, dtype_ == i32 ? Range{-3, 3} : Range{-1, 1}, view);
  }

  /// An earlier value that broadcasts with `x`, or a new one.
  Input partner(const Input& x) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      const int64_t chosen = t_.pick(std::ssize(values_));
      if (can_broadcast(x.host.shape, values_[chosen].host.shape)) {
        t_.note(weft::format("with v{}", chosen));
        return values_[chosen];
      }
    }
    Shape shape = x.host.shape;
    if (t_.pick(2) == 0) shape[some_axis(x)] = 1;
    return fresh(shape);
  }

  static bool can_broadcast(const Shape& a, const Shape& b) {
    for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
      const int64_t first = a[a.size() - back];
      const int64_t second = b[b.size() - back];
      if (first != second && first != 1 && second != 1) return false;
    }
    return reference::broadcast_shapes(a, b).elements() <= 100'000;
  }

  template <class Generic, class... Inputs>
  Input apply(const std::string& name, const Generic& formula, const Inputs&... inputs) {
    Input result{formula(inputs.array...), formula(inputs.host...)};
    t_.note(weft::format("{} gives {}", name, result.host.shape));
    return result;
  }

  Input view(const Input& x) {
    const int axis = some_axis(x);
    const int64_t start = t_.pick(x.host.length(axis));
    const int64_t step = 1 + t_.pick(2);
    switch (t_.pick(4)) {
      case 0:
        return apply(
            weft::format("flip {}", axis), [&](const auto& y) { return flip(y, axis); }, x);
      case 1:
        return apply("slice", [&](const auto& y) { return slice(y, axis, start, {}, step); }, x);
      case 2: return apply("expand_dims", [&](const auto& y) { return expand_dims(y, axis); }, x);
      default:
        return apply(
            weft::format("swap {}", axis), [&](const auto& y) { return swapaxes(y, axis, -1); }, x);
    }
  }

  Input regroup(const Input& x) {
    int64_t columns = some_length();
    while (x.host.shape.elements() % columns != 0) --columns;
    return apply("reshape", [&](const auto& y) { return reshape(y, {-1, columns}); }, x);
  }

  Input unary(const Input& x) {
    switch (t_.pick(dtype_ == i32 ? 2 : 4)) {
      case 0: return apply("abs", [](const auto& y) { return abs(y); }, x);
      case 1: return apply("scale", [](const auto& y) { return y * -2 + 1; }, x);
      case 2: return apply("tanh", [](const auto& y) { return tanh(y); }, x);
      default: return apply("softmax", [](const auto& y) { return softmax(y, -1); }, x);
    }
  }

  Input binary(const Input& x) {
    const Input other = partner(x);
    switch (t_.pick(4)) {
      case 0: return apply("add", [](const auto& a, const auto& b) { return a + b; }, x, other);
      case 1:
        return apply("subtract", [](const auto& a, const auto& b) { return b - a; }, x, other);
      case 2:
        return apply("multiply", [](const auto& a, const auto& b) { return a * b; }, x, other);
      default:
        return apply(
            "maximum", [](const auto& a, const auto& b) { return maximum(a, b); }, x, other);
    }
  }

  Input reduce(const Input& x) {
    const int axis = some_axis(x);
    const bool keep = t_.pick(3) != 0;
    if (t_.pick(3) == 0) {
      return apply(
          weft::format("max {}", axis), [&](const auto& y) { return max(y, axis, keep); }, x);
    }
    return apply(
        weft::format("sum {}", axis),
        [&](const auto& y) { return astype(sum(y, axis, keep), dtype_); }, x);
  }

  Input product(const Input& x) {
    // Broadcasts repeat terms, whose rounding errors add up past the tolerance in a long sum.
    if (x.host.length(-1) > 64) return unary(x);
    if (x.host.ndim() > 1 && x.host.length(-2) <= 64 && t_.pick(3) == 0) {
      return apply("gram", [](const auto& y) { return matmul(y, matrix_transpose(y)); }, x);
    }
    const Input matrix = fresh({x.host.length(-1), some_length()});
    return apply("matmul", [](const auto& a, const auto& b) { return matmul(a, b); }, x, matrix);
  }

  Input join(const Input& x) {
    const int axis = some_axis(x);
    Shape shape = x.host.shape;
    shape[axis] = 1 + t_.pick(shape[axis]);
    const Input piece = fresh(shape);
    if (t_.pick(2) == 0) {
      const int64_t start = t_.pick(x.host.length(axis) - shape[axis] + 1);
      return apply(
          "update_slice",
          [&](const auto& a, const auto& b) { return update_slice(a, b, axis, start); }, x, piece);
    }
    return apply(
        "concat", [&](const auto& a, const auto& b) { return concat(std::vector{a, b, a}, axis); },
        x, piece);
  }

  Input index(const Input& x) {
    const int axis = some_axis(x);
    const auto length = static_cast<double>(x.host.length(axis));
    const Input indices = t_.input({some_length()}, i32, {-length, length - 1});
    return apply(
        weft::format("take {}", axis),
        [&](const auto& y, const auto& i) { return take(y, i, axis); }, x, indices);
  }

  Trial& t_;
  DType dtype_;
  std::vector<Input> values_;
};

TEST_CASE("random graphs") {
  Table table;
  const int seeds = std::stoi(os::environment("WEFT_TEST_SEEDS").value_or("40"));
  for (int seed = 0; seed < seeds; ++seed) {
    table.add(weft::format("random graph {}.", seed), [=](Trial& t) {
      Graph graph(t, std::array{f32, f16, f32, i32}.at(seed % 4));
      for (int step = 0; step < 14; ++step) graph.grow();
      graph.expect_some();
    });
  }
  table.run();
}

}  // namespace
}  // namespace weft::testing
