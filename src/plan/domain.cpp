#include "plan/domain.h"

#include "core/find_or_add.h"

namespace weft::plan {

using kernels::AxisSet;
using kernels::contains;

int64_t Domain::extent(AxisSet axes) const { return kernels::extent(shape_, axes); }

Domain::Handle Domain::add(graph::Layout layout) {
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) layout.strides[axis] = 0;
  }
  return find_or_add(layouts_, layout);
}

AxisSet Domain::moving(Handle handle) const {
  return kernels::strided_axes(layouts_[handle].strides);
}

AxisSet Domain::still(Handle handle) const {
  AxisSet axes = 0;
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 && layouts_[handle].strides[axis] == 0) axes |= 1U << axis;
  }
  return axes;
}

std::optional<Domain::Handle> Domain::compose(Handle handle, const Shape& shape,
                                              const graph::Layout& layout) {
  while (true) {
    const graph::Composition composed = graph::compose(shape_, layouts_[handle], shape, layout);
    if (composed.layout) return add(*composed.layout);
    // One axis is kept free for a sum.
    if (!composed.split || shape_.size() + 1 >= Shape::capacity) return std::nullopt;
    split(*composed.split);
  }
}

void Domain::split(const graph::Split& cut) {
  shape_[cut.axis] /= cut.factor;
  shape_.insert(cut.axis + 1, cut.factor);
  inner_ = (inner_ & ((2U << cut.axis) - 1)) | (inner_ >> cut.axis << (cut.axis + 1));
  for (graph::Layout& layout : layouts_) {
    layout.strides.insert(cut.axis, layout.strides[cut.axis] * cut.factor);
  }
}

void Domain::add_inner(int64_t size) {
  inner_ |= 1U << shape_.size();
  shape_.push_back(size);
  for (graph::Layout& layout : layouts_) layout.strides.push_back(0);
}

Domain::Handle Domain::along_rows(Handle rows) {
  const int64_t length = extent(inner_);
  graph::Layout layout = layouts_[rows];
  layout.offset *= length;
  int64_t stride = 1;
  for (size_t axis = shape_.size(); axis-- > 0;) {
    layout.strides[axis] = contains(inner_, axis) ? stride : layout.strides[axis] * length;
    if (contains(inner_, axis)) stride *= shape_[axis];
  }
  return add(layout);
}

}  // namespace weft::plan
