#include <algorithm>
#include <utility>

#include "core/format.h"
#include "ops/nodes.h"
#include "ops/picking.h"
#include "ops/trace.h"

namespace weft {
namespace ops {

Array view(std::string_view operation, const Array& x, const Shape& shape,
           const graph::Layout& layout) {
  if (shape == x.shape() && graph::is_dense(shape, layout)) return x;
  return make(operation, graph::View{layout}, shape, x.dtype(), {x});
}

Array reshaped(std::string_view operation, const Array& x, const Shape& shape) {
  return view(operation, x, shape, graph::dense_layout(shape));
}

graph::Layout broadcast_layout(const Shape& shape, const graph::Layout& layout,
                               const Shape& target) {
  graph::Layout result{Shape::filled(target.size(), 0), layout.offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1)
      result.strides[target.size() - shape.size() + axis] = layout.strides[axis];
  }
  return result;
}

Array broadcast(std::string_view operation, const Array& x, const Shape& shape) {
  const Shape& own = x.shape();
  if (own == shape) return x;
  if (!broadcasts_to(own, shape)) {
    fail<ValueError>(
        "{}: shape {} does not broadcast to {}. From the last axis back, its sizes must be the "
        "same or 1.",
        operation, own, shape);
  }
  return view(operation, x, shape, broadcast_layout(own, graph::dense_layout(own), shape));
}

Array along_axis(std::string_view operation, const Array& x, const Shape& shape, size_t axis) {
  return view(operation, x, shape, {resized(Shape::filled(shape.size(), 0), axis, 1)});
}

Range resolve_slice(std::string_view operation, const Slice& slice, int64_t size) {
  const int64_t step = slice.step;
  if (step == 0) fail<ValueError>("{}: the step is 0. Give 1 for every element.", operation);
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = lowest + size;
  const auto bound = [&](std::optional<int64_t> given, int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + size : *given, lowest, highest) : otherwise;
  };
  const int64_t first = bound(slice.start, step > 0 ? lowest : highest);
  const int64_t distance = bound(slice.stop, step > 0 ? highest : lowest) - first;
  const int64_t direction = step > 0 ? 1 : -1;
  const int64_t length = distance * direction > 0 ? (distance - direction) / step + 1 : 0;
  return {first, length > 1 ? step : 1, length};
}

Array flattened(std::string_view operation, const Array& x) {
  return reshaped(operation, x, {x.size()});
}

Array copied(std::string_view operation, const Array& x) {
  return make(operation, graph::Apply{ScalarOp::cast}, x.shape(), x.dtype(), {x});
}

Array unshared(std::string_view operation, const Array& x) {
  if (Internals::node(x)->external) return copied(operation, x);
  Trace* trace = Trace::current();
  if (trace == nullptr || !trace->is_shared(Internals::node(x))) return x;
  // Nothing writes the memory while a traced function runs, so a view is as good as a copy.
  Array own =
      make(operation, graph::View{graph::dense_layout(x.shape())}, x.shape(), x.dtype(), {x});
  trace->set_shared(Internals::node(own), false);
  return own;
}

}  // namespace ops

namespace {

/// `shape` with its -1, if it has one, replaced so that it holds the elements of `from`.
Shape infer_shape(const Shape& from, const Shape& shape) {
  const auto is_negative = [](int64_t size) { return size < 0; };
  const auto unknown = static_cast<size_t>(std::ranges::find(shape, -1) - shape.begin());
  const bool infers = unknown < shape.size();
  Shape result = infers ? ops::resized(shape, unknown, 1) : shape;
  if (std::ranges::any_of(result, is_negative)) {
    fail<ValueError>("reshape: shape {} has a negative size. Only one size may be -1.", shape);
  }
  int64_t known = 1;  // A wrong shape's product may overflow, so it stops at the largest.
  for (const int64_t size : result) {
    known = size > 0 && known > INT64_MAX / size ? INT64_MAX : known * size;
  }
  const int64_t elements = from.elements();
  if (infers && known == 0) {
    fail<ValueError>("reshape: the -1 in {} could be any size, since another is 0.", shape);
  }
  if (infers ? elements % known != 0 : elements != known) {
    fail<ValueError>("reshape: the {} elements of shape {} do not fit shape {}.", from.elements(),
                     from, shape);
  }
  if (infers) result[unknown] = elements / known;
  return result;
}

Array swapped(std::string_view operation, const Array& x, size_t first, size_t second) {
  Shape shape = x.shape();
  graph::Layout layout = graph::dense_layout(shape);
  std::swap(shape[first], shape[second]);
  std::swap(layout.strides[first], layout.strides[second]);
  return ops::view(operation, x, shape, layout);
}

}  // namespace

Array reshape(const Array& x, const Shape& shape) {
  return ops::reshaped("reshape", x, infer_shape(x.shape(), shape));
}

Array permute_dims(const Array& x, const std::vector<int>& axes) {
  const Shape& own = x.shape();
  if (axes.size() != own.size()) {
    fail<ValueError>("permute_dims: {} axes are given for shape {}. Give each of its {} once.",
                     axes.size(), own, own.size());
  }
  ops::check_axes("permute_dims", axes, own);
  const Shape strides = graph::dense_layout(own).strides;
  Shape shape;
  graph::Layout layout;
  for (const int given : axes) {
    const size_t axis = ops::check_axis("permute_dims", given, own);
    shape.push_back(own[axis]);
    layout.strides.push_back(strides[axis]);
  }
  return ops::view("permute_dims", x, shape, layout);
}

Array moveaxis(const Array& x, const Axes& source, const Axes& destination) {
  const ops::AxisSet moved = ops::check_axes("moveaxis", source, x.shape());
  const ops::AxisSet taken = ops::check_axes("moveaxis", destination, x.shape());
  if (!source.list() || !destination.list() || moved.count() != taken.count()) {
    fail<ValueError>("moveaxis: {} axes are moved to {} places. List as many of each.",
                     moved.count(), taken.count());
  }
  std::vector<int> order(x.shape().size());
  for (size_t i = 0; i < moved.count(); ++i) {
    order[ops::check_axis("moveaxis", (*destination.list())[i], x.shape())] = (*source.list())[i];
  }
  for (int place = 0, next = 0; place < x.ndim(); ++place) {
    if (taken[place]) continue;
    while (moved[next]) ++next;
    order[place] = next++;
  }
  return permute_dims(x, order);
}

Array swapaxes(const Array& x, int first, int second) {
  return swapped("swapaxes", x, ops::check_axis("swapaxes", first, x.shape()),
                 ops::check_axis("swapaxes", second, x.shape()));
}

Array matrix_transpose(const Array& x) {
  const size_t rank = x.shape().size();
  if (rank < 2) fail<ValueError>("matrix_transpose: shape {} has fewer than two axes.", x.shape());
  return swapped("matrix_transpose", x, rank - 2, rank - 1);
}

Array broadcast_to(const Array& x, const Shape& shape) {
  return ops::broadcast("broadcast_to", x, shape);
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape common;
  for (const Shape& shape : shapes) {
    if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
      fail<ValueError>("broadcast_shapes: shape {} has a negative size.", shape);
    }
    common = ops::broadcast_shapes("broadcast_shapes", common, shape);
  }
  return common;
}

std::vector<Array> broadcast_arrays(const std::vector<Array>& arrays) {
  constexpr std::string_view operation = "broadcast_arrays";
  Shape common;
  for (const Array& array : arrays)
    common = ops::broadcast_shapes(operation, common, array.shape());
  std::vector<Array> results = arrays;
  for (Array& array : results) array = ops::broadcast(operation, array, common);
  return results;
}

Array expand_dims(const Array& x, const Axes& axes) {
  if (!axes.list()) fail<ValueError>("expand_dims: no axes are listed. Say where the new ones go.");
  Shape shape = ops::joined(x.shape(), Shape::filled(axes.list()->size(), 1));
  const ops::AxisSet added = ops::check_axes("expand_dims", axes, shape);
  for (size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
    shape[axis] = added[axis] ? 1 : x.shape()[next++];
  }
  return ops::reshaped("expand_dims", x, shape);
}

Array expand_dims(const Array& x, int axis) {
  Shape shape = x.shape();
  shape.insert(ops::check_new_axis("expand_dims", axis, shape), 1);
  return ops::reshaped("expand_dims", x, shape);
}

Array squeeze(const Array& x, const Axes& axes) {
  const Shape& own = x.shape();
  const ops::AxisSet chosen = ops::check_axes("squeeze", axes, own);
  Shape shape;
  for (size_t axis = 0; axis < own.size(); ++axis) {
    if (chosen[axis] && own[axis] == 1) continue;
    if (chosen[axis] && axes.list()) {
      fail<ValueError>("squeeze: axis {} of shape {} has size {}, not 1.", axis, own, own[axis]);
    }
    shape.push_back(own[axis]);
  }
  return ops::reshaped("squeeze", x, shape);
}

Array flip(const Array& x, const Axes& axes) {
  const Shape& shape = x.shape();
  const ops::AxisSet chosen = ops::check_axes("flip", axes, shape);
  graph::Layout layout = graph::dense_layout(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!chosen[axis]) continue;
    layout.offset += (shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
  }
  return ops::view("flip", x, shape, layout);
}

Array slice(const Array& x, int axis, std::optional<int64_t> start, std::optional<int64_t> stop,
            int64_t step) {
  const size_t sliced = ops::check_axis("slice", axis, x.shape());
  const ops::Range range = ops::resolve_slice("slice", {start, stop, step}, x.shape()[sliced]);
  graph::Layout layout = graph::dense_layout(x.shape());
  layout.offset = range.start * layout.strides[sliced];
  layout.strides[sliced] *= range.step;
  return ops::view("slice", x, ops::resized(x.shape(), sliced, range.length), layout);
}

}  // namespace weft
