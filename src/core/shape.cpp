#include "weft/shape.h"

#include "core/format.h"

namespace weft {

Shape Shape::filled(size_t rank, int64_t value) {
  Shape shape;
  for (size_t axis = 0; axis < rank; ++axis) shape.push_back(value);
  return shape;
}

void Shape::insert(size_t axis, int64_t size) {
  push_back(size);
  std::rotate(begin() + axis, end() - 1, end());
}

void Shape::erase(size_t axis) {
  std::rotate(begin() + axis, begin() + axis + 1, end());
  pop_back();
}

void Shape::raise_too_many_axes() const {
  fail<ValueError>("a shape holds at most {} axes, and {} needs another. Merge axes with reshape.",
                   capacity, *this);
}

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    text += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace weft
