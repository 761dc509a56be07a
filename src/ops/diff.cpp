#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"

namespace weft {
namespace {

/// What is joined to one end of `axis`. A single number fills one layer.
Array end_piece(const Operand& end, const Array& x, size_t axis) {
  const Shape layer = ops::resized(x.shape(), axis, 1);
  const Array* given = end.array();
  if (!given || given->ndim() == 0) {
    return ops::conform("diff", end, layer, ops::promoted_type(x, end), x.device());
  }
  if (given->ndim() != x.ndim() || ops::resized(given->shape(), axis, 1) != layer) {
    fail<ValueError>("diff: shape {} cannot be joined to {}. They may differ only along axis {}.",
                     given->shape(), x.shape(), axis);
  }
  return *given;
}

}  // namespace

Array diff(const Array& x, int axis, int64_t n, const std::optional<Operand>& prepend,
           const std::optional<Operand>& append) {
  if (n < 0) fail<ValueError>("diff: the order n is {}. Use 0 or more.", n);
  const size_t along = ops::check_axis("diff", axis, x.shape());
  std::vector<Array> pieces;
  if (prepend) pieces.push_back(end_piece(*prepend, x, along));
  pieces.push_back(x);
  if (append) pieces.push_back(end_piece(*append, x, along));

  Array result = concat(pieces, axis);
  for (int64_t left = std::min(n, result.shape(axis)); left > 0; --left) {
    const Array later = slice(result, axis, 1, std::nullopt);
    const Array earlier = slice(result, axis, 0, -1);
    result = result.dtype() == boolean ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace weft
