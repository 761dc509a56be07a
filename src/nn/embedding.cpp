#include "core/format.h"
#include "nn/p_norm.h"
#include "nn/precision.h"
#include "ops/gradient.h"
#include "ops/nodes.h"
#include "weft/compile.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

void check_table(const Array& weight) {
  if (weight.ndim() == 2) return;
  fail<ValueError>(
      "embedding: the weight has shape {}. It must be (entries, size), and come after the indices.",
      weight.shape());
}

/// A column that is true in the rows at `indices`. It ignores those out of range, so that the
/// lookup alone raises and the table stays readable.
Array named_rows(const Array& indices, int64_t rows) {
  const Array flat = reshape(ops::narrow_indices(indices), {indices.size(), 1});
  const Array places = where((flat >= 0) & (flat < rows), flat, rows);
  const Array none = zeros({rows + 1, 1}, i32, indices.device());
  return slice(put_along_axis(none, places, 1, 0), 0, 0, rows) != 0;
}

}  // namespace

Array embedding(const Array& indices, const Array& weight, std::optional<int64_t> padding_idx) {
  check_table(weight);
  if (padding_idx && (*padding_idx < -weight.shape(0) || *padding_idx >= weight.shape(0))) {
    fail<ValueError>("embedding: padding_idx {} is not a row of a weight of shape {}.",
                     *padding_idx, weight.shape());
  }
  Array rows = ops::take("embedding", weight, indices, 0, false);
  if (!padding_idx) return rows;
  const int64_t padding = *padding_idx + (*padding_idx < 0 ? weight.shape(0) : 0);
  const auto rule = [padding](const ops::Backward& pass) {
    return std::vector{where(expand_dims(pass.saved[0] == padding, -1), 0, pass.gradient())};
  };
  return ops::with_gradient("embedding", {rows}, rows, rule, {indices});
}

Array embedding_renorm(const Array& indices, const Array& weight, double max_norm,
                       double norm_type) {
  check_table(weight);
  ops::check_indices("embedding", indices);
  if (!(max_norm >= 0)) {
    fail<ValueError>("embedding: max_norm is {}. Give 0 or more.", max_norm);
  }
  const Array norms = p_norm(weight, norm_type, 1);
  const Array too_long = named_rows(indices, weight.shape(0)) & (norms > max_norm);
  constexpr double margin = 1e-7;  // PyTorch's.
  Array result =
      narrow_like(weight, widen(weight) * where(too_long, max_norm / (norms + margin), 1));
  // Run together with a lookup, the table would share the error of a bad index.
  if (!is_tracing()) eval(result);
  // PyTorch scales the table in place, unseen by its gradients.
  return ops::with_gradient("embedding", {weight}, result,
                            [](const ops::Backward& pass) { return std::vector{pass.gradient()}; });
}

Array one_hot(const Array& indices, int64_t num_classes) {
  constexpr std::string_view operation = "one_hot";
  ops::check_indices(operation, indices);
  if (num_classes == -1 && indices.size() > 0) {
    num_classes = std::max(max(ops::narrow_indices(indices)).item<int64_t>(), int64_t{0}) + 1;
  }
  if (num_classes < 1) {
    fail<ValueError>("one_hot: num_classes is {}, for indices of shape {}. Give 1 or more.",
                     num_classes, indices.shape());
  }
  const Array classes = ops::iota(operation, {num_classes}, indices.device());
  // Looking the indices up among the classes has the device check their range.
  const Array checked = ops::take(operation, classes, indices, 0, false);
  return astype(expand_dims(checked, -1) == classes, i64);
}

}  // namespace weft::nn
