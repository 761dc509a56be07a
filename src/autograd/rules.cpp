#include "autograd/rules.h"

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/padding.h"

namespace weft::autograd {
namespace {

using kernels::ReduceOp;

/// `x` moved `places` along its last axis, to the right if that is positive.
Array shifted(const Array& x, int64_t places, Scalar fill) {
  Shape before = Shape::filled(x.shape().size(), 0);
  Shape after = before;
  before.back() = places;
  after.back() = -places;
  return ops::padded(backward_name, x, before, after, fill);
}

/// For each element of a row, the product of the others. Dividing would fail on a zero.
Array product_of_others(const Array& rows) {
  const auto of_earlier = [](const Array& x) { return shifted(cumulative_prod(x), 1, 1); };
  return of_earlier(rows) * flip(of_earlier(flip(rows, -1)), -1);
}

/// Solves s[i] = g[i] + x[i + 1] * s[i + 1] by doubling, again without a division.
Array running_product_gradient(const Array& x, const Array& products, const Array& gradient) {
  Array sums = gradient;
  Array factors = shifted(x, -1, 0);
  for (int64_t reach = 1; reach < x.shape(-1); reach *= 2) {
    sums = sums + factors * shifted(sums, -reach, 0);
    factors = factors * shifted(factors, -reach, 0);
  }
  return shifted(products, 1, 1) * sums;
}

class Rules {
 public:
  Rules(std::string_view operation, const Backward& pass)
      : operation_(operation), pass_(pass), x_(pass.inputs[0]), g_(pass.gradient()) {}

  Gradients operator()(const graph::View& view) const {
    return {view_gradient(x_.shape(), view.layout, g_)};
  }

  Gradients operator()(const graph::Pad& pad) const {
    graph::Layout interior = graph::dense_layout(g_.shape());
    for (size_t axis = 0; axis < pad.before.size(); ++axis) {
      interior.offset += pad.before[axis] * interior.strides[axis];
    }
    return {ops::view(backward_name, g_, x_.shape(), interior)};
  }

  Gradients operator()(const graph::Apply& apply) const {
    return for_wanted([&](size_t i) { return scalar_gradient(operation_, apply.op, pass_, i); });
  }

  Gradients operator()(const graph::Reduce& reduce) const {
    const Shape kept = ops::joined(g_.shape(), Shape::filled(reduce.axes, 1));
    const Array g = reshape(g_, kept);
    if (reduce.op == ReduceOp::sum) return {broadcast_to(g, x_.shape())};
    if (reduce.op == ReduceOp::prod) {
      return {g * reshape(product_of_others(reshape(x_, {g.size(), -1})), x_.shape())};
    }
    // Found again, since a fused 16-bit result may have been rounded and its input not.
    const Array x = astype(x_, ops::working_type(x_.dtype()));
    const Array best = ops::make(backward_name, reduce, g_.shape(), x.dtype(), {x});
    const Array wins = astype((x == reshape(best, kept)) | isnan(x), x.dtype());
    return {wins * (g / ops::unbroadcast(wins, kept))};
  }

  Gradients operator()(const graph::Matmul& /*matmul*/) const {
    const Array g = astype(g_, x_.dtype());
    return for_wanted([&](size_t i) {
      return ops::matmul_transposed(backward_name, i == 0 ? g : matrix_transpose(g),
                                    matrix_transpose(pass_.inputs[1 - i]));
    });
  }

  Gradients operator()(const graph::Gather& gather) const {
    Array indices = pass_.inputs[1];
    for (int axis = 0; axis < indices.ndim(); ++axis) {
      if (kernels::contains(gather.repeated, axis)) indices = slice(indices, axis, 0, 1);
    }
    return {add_along_axis(zeros_like(x_), indices, g_, gather.axis), {}};
  }

  Gradients operator()(const graph::Scatter& scatter) const {
    return for_wanted([&](size_t i) {
      std::vector<Array> inputs(pass_.inputs.begin(), pass_.inputs.end());
      if (i == 0) {
        inputs[0] = g_;
        inputs[2] = zeros_like(inputs[2]);
        return ops::make(backward_name, scatter, g_.shape(), g_.dtype(), inputs);
      }
      const Array picked = ops::gather(backward_name, g_, inputs[1], scatter.axis, scatter.wraps);
      return inputs.size() > 3 ? where(inputs[3], picked, 0) : picked;
    });
  }

  Gradients operator()(const graph::Concat& concat) const {
    std::vector<int64_t> cuts;
    for (const Array& piece : pass_.inputs.first(pass_.inputs.size() - 1)) {
      cuts.push_back((cuts.empty() ? 0 : cuts.back()) + piece.shape(concat.axis));
    }
    return split_at(g_, cuts, concat.axis);
  }

  Gradients operator()(const graph::Scan& scan) const {
    if (scan.op == ReduceOp::sum) return {flip(cumulative_sum(flip(g_, -1)), -1)};
    return {running_product_gradient(x_, pass_.output(), g_)};
  }

  /// Kernels, and what has no inputs or gives integers.
  template <class Other>
  Gradients operator()(const Other& /*primitive*/) const {
    fail_without_gradient(operation_);
  }

 private:
  template <class Rule>
  Gradients for_wanted(const Rule& rule) const {
    Gradients gradients(pass_.inputs.size());
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (pass_.wanted[i]) gradients[i] = rule(i);
    }
    return gradients;
  }

  std::string_view operation_;
  const Backward& pass_;
  const Array& x_;
  const Array& g_;
};

}  // namespace

Gradients primitive_gradients(std::string_view operation, const graph::Primitive& primitive,
                              const Backward& pass) {
  return std::visit(Rules(operation, pass), primitive);
}

void fail_without_gradient(std::string_view operation) {
  fail<ValueError>(
      "grad: {} has no gradient. Give it one with custom_vjp, or pass its inputs through "
      "stop_gradient.",
      operation);
}

}  // namespace weft::autograd
