// Sums of products over labelled axes, as a chain of matmuls.

#include "ops/contraction.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "ops/nodes.h"

namespace weft::ops {
namespace {

std::string among(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

std::string without(std::string labels, std::string_view others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

std::string united(const std::string& a, const std::string& b) { return a + without(b, a); }

/// The type that partial results are kept in, so that only the final one is rounded.
DType partial_type(DType dtype) { return is_floating(dtype) ? working_type(dtype) : dtype; }

class Contraction {
 public:
  Contraction(std::string_view operation, std::vector<Factor> factors, std::string output)
      : operation_(operation), factors_(std::move(factors)), output_(std::move(output)) {
    for (const Factor& factor : factors_) {
      dtype_ = result_type(dtype_, factor.array.dtype());
      for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
        int64_t& size = sizes_.try_emplace(factor.labels[axis], 1).first->second;
        if (size == 1) size = factor.array.shape()[axis];
      }
    }
  }

  Array run() {
    for (Factor& factor : factors_) factor = simplified(factor);
    for (size_t i = 0; i < factors_.size(); ++i) {
      factors_[i] = summed(factors_[i], needed_outside(i, i));
    }
    while (factors_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      factors_[first] = product(factors_[first], factors_[second], needed_outside(first, second));
      factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(second));
    }
    const Factor& last = factors_.front();
    return arranged({convert(operation_, last.array, dtype_), last.labels}, output_);
  }

 private:
  Shape shape_of(const std::string& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes_.at(label));
    return shape;
  }

  /// As a float, since a pair that is never chosen may have any size.
  double elements(const std::string& labels) const {
    double count = 1;
    for (const char label : labels) count *= static_cast<double>(sizes_.at(label));
    return count;
  }

  /// A view with one axis for each of `labels`, broadcast along those that the factor lacks.
  Array arranged(const Factor& factor, const std::string& labels) const {
    const Shape& own = factor.array.shape();
    const Shape strides = graph::dense_layout(own).strides;
    graph::Layout layout{Shape::filled(labels.size(), 0)};
    for (size_t axis = 0; axis < own.size(); ++axis) {
      if (own[axis] != 1) layout.strides[labels.find(factor.labels[axis])] += strides[axis];
    }
    return view(operation_, factor.array, shape_of(labels), layout);
  }

  /// In the common type, on its diagonals, and without the axes of size 1, which broadcast.
  Factor simplified(const Factor& factor) const {
    std::string labels;
    for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (factor.array.shape()[axis] != 1) labels = united(labels, {factor.labels[axis]});
    }
    return {convert(operation_, arranged(factor, labels), dtype_), labels};
  }

  /// The labels of the output and of all factors but these two.
  std::string needed_outside(size_t first, size_t second) const {
    std::string labels = output_;
    for (size_t i = 0; i < factors_.size(); ++i) {
      if (i != first && i != second) labels += factors_[i].labels;
    }
    return labels;
  }

  /// Greedily: outer products last, and otherwise the pair that frees the most memory.
  std::pair<size_t, size_t> cheapest_pair() const {
    std::vector<std::tuple<bool, double, size_t, size_t>> candidates;
    for (size_t second = 1; second < factors_.size(); ++second) {
      for (size_t first = 0; first < second; ++first) {
        const std::string& a = factors_[first].labels;
        const std::string& b = factors_[second].labels;
        const double made = elements(among(united(a, b), needed_outside(first, second)));
        candidates.emplace_back(among(a, b).empty(), made - elements(a) - elements(b), first,
                                second);
      }
    }
    const auto [outer, growth, first, second] = std::ranges::min(candidates);
    return {first, second};
  }

  Factor summed(const Factor& factor, const std::string& needed) const {
    std::vector<int> axes;
    for (size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (!has_label(needed, factor.labels[axis])) axes.push_back(static_cast<int>(axis));
    }
    if (axes.empty()) return factor;
    return {sum(factor.array, axes, false, partial_type(dtype_)), among(factor.labels, needed)};
  }

  Factor product(const Factor& a, const Factor& b, const std::string& needed) const {
    const std::string shared = among(a.labels, b.labels);
    const std::string batch = among(shared, needed);
    const std::string inner = without(shared, needed);
    const std::string rows = without(a.labels, shared);
    const std::string columns = without(b.labels, shared);
    if (inner.empty() || (rows.empty() && columns.empty())) {
      return summed(elementwise_product(a, b), needed);
    }
    const auto matrices = [&](const Factor& factor, const std::string& outer) {
      const Shape shape{shape_of(batch).elements(), shape_of(outer).elements(),
                        shape_of(inner).elements()};
      return reshaped(operation_, arranged(factor, batch + outer + inner), shape);
    };
    const Array result = matmul_transposed(operation_, matrices(a, rows), matrices(b, columns),
                                           partial_type(dtype_));
    const std::string labels = batch + rows + columns;
    return {reshaped(operation_, result, shape_of(labels)), labels};
  }

  Factor elementwise_product(const Factor& a, const Factor& b) const {
    const std::string labels = united(a.labels, b.labels);
    const DType dtype = partial_type(dtype_);
    const auto aligned = [&](const Factor& factor) {
      return arranged({astype(factor.array, dtype), factor.labels}, labels);
    };
    return {make(operation_, graph::Apply{ScalarOp::multiply}, shape_of(labels), dtype,
                 {aligned(a), aligned(b)}),
            labels};
  }

  std::string_view operation_;
  std::vector<Factor> factors_;
  std::string output_;
  std::map<char, int64_t> sizes_;
  DType dtype_ = boolean;
};

}  // namespace

Array contract(std::string_view operation, std::vector<Factor> factors, const std::string& output) {
  return Contraction(operation, std::move(factors), output).run();
}

}  // namespace weft::ops
