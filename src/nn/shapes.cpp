// flatten and pad, with PyTorch's arguments.

#include <algorithm>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/padding.h"
#include "ops/picking.h"
#include "weft/nn/functional.h"

namespace weft::nn {
namespace {

PadMode copying_mode(std::string_view mode) {
  if (mode == "reflect") return PadMode::reflect;
  if (mode == "replicate") return PadMode::edge;
  if (mode == "circular") return PadMode::wrap;
  fail<ValueError>(R"(pad: mode is "{}". Give "constant", "reflect", "replicate" or "circular".)",
                   mode);
}

/// `x` without the entries that the negative widths cut off.
Array cropped(const Array& x, Shape before, Shape after) {
  for (int64_t& width : before) width = std::min<int64_t>(width, 0);
  for (int64_t& width : after) width = std::min<int64_t>(width, 0);
  return ops::padded("pad", x, before, after);
}

/// `x` with what the positive widths add. As in PyTorch, it reflects or wraps only once.
Array extended(const Array& x, const Shape& before, const Shape& after, std::string_view mode) {
  const PadMode copying = copying_mode(mode);
  PadWidths widths;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [first, last] =
        widths.emplace_back(std::max<int64_t>(before[axis], 0), std::max<int64_t>(after[axis], 0));
    const int64_t most =
        std::max<int64_t>(x.shape(axis) - (copying == PadMode::reflect ? 1 : 0), 0);
    if (copying != PadMode::edge && std::max(first, last) > most) {
      fail<ValueError>(
          R"(pad: mode "{}" can add at most {} entries to axis {} of shape {}, not {}.)", mode,
          most, axis, x.shape(), std::max(first, last));
    }
  }
  return weft::pad(x, widths, copying);
}

void check_widths(const Array& x, size_t axis, int64_t before, int64_t after) {
  const int64_t length = x.shape()[axis];
  if (std::min(before, after) < -length || std::max(before, after) > graph::max_elements ||
      std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0) < -length) {
    fail<ValueError>("pad: widths ({}, {}) do not fit axis {} of shape {}.", before, after, axis,
                     x.shape());
  }
}

}  // namespace

Array flatten(const Array& x, int start_dim, int end_dim) {
  Shape shape = x.ndim() == 0 ? Shape{1} : x.shape();
  const size_t first = ops::check_axis("flatten", start_dim, shape);
  const size_t last = ops::check_axis("flatten", end_dim, shape);
  if (first > last) {
    fail<ValueError>("flatten: start_dim {} comes after end_dim {} in shape {}.", start_dim,
                     end_dim, x.shape());
  }
  for (size_t axis = last; axis > first; --axis) {
    shape[first] *= shape[axis];
    shape.erase(axis);
  }
  return ops::reshaped("flatten", x, shape);
}

Array pad(const Array& x, const std::vector<int64_t>& widths, std::string_view mode,
          std::optional<Scalar> value) {
  const size_t rank = x.shape().size();
  if (widths.size() % 2 != 0 || widths.size() > 2 * rank) {
    fail<ValueError>(
        "pad: {} widths do not fit shape {}. Give two for each padded axis, the last axis first.",
        widths.size(), x.shape());
  }
  Shape before = Shape::filled(rank, 0);
  Shape after = before;
  for (size_t pair = 0; pair < widths.size() / 2; ++pair) {
    const size_t axis = rank - 1 - pair;
    before[axis] = widths[2 * pair];
    after[axis] = widths[2 * pair + 1];
    check_widths(x, axis, before[axis], after[axis]);
  }
  if (mode == "constant") return ops::unshared("pad", ops::padded("pad", x, before, after, value));
  if (value && std::visit([](auto number) { return number != 0; }, value->value())) {
    fail<ValueError>(R"(pad: a value needs mode "constant", not "{}".)", mode);
  }
  // PyTorch wraps what is left after the cuts, but reflects the whole.
  if (mode == "circular") return extended(cropped(x, before, after), before, after, mode);
  return cropped(extended(x, before, after, mode), before, after);
}

}  // namespace weft::nn
