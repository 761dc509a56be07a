// Reshaping, joining and padding.

#include "core/format.h"
#include "ops/picking.h"
#include "registry/builtin/table.h"

namespace weft::registry {
namespace {

/// One of NumPy's forms: `n`, `(n,)`, `(before, after)`, or one of the last two for each axis.
template <class T>
std::vector<std::pair<T, T>> pairs_in(const Value& value) {
  const auto* list = value.get_if<Values>();
  if (list == nullptr) return {{value.as<T>(), value.as<T>()}};
  const bool is_one_pair = !list->empty() && list->front().get_if<Values>() == nullptr;
  std::vector<std::pair<T, T>> pairs;
  for (const Value& row : is_one_pair ? Values(1, value) : *list) {
    const auto* pair = row.get_if<Values>();
    if (pair == nullptr || pair->empty() || pair->size() > 2) {
      fail<ValueError>("{} is not a number, (before, after), or a pair for each axis.",
                       to_string(value));
    }
    pairs.emplace_back(pair->front().as<T>(), pair->back().as<T>());
  }
  return pairs;
}

Array pad_as_numpy(const Array& x, const Value& pad_width, std::string_view mode_name,
                   const Value& constants) {
  const PadWidths widths = pairs_in<int64_t>(pad_width);
  const auto mode = static_cast<PadMode>(
      choose("mode", mode_name, {"constant", "edge", "reflect", "symmetric", "wrap"}));
  if (constants.empty()) return pad(x, widths, mode);
  if (mode != PadMode::constant) fail<ValueError>("mode '{}' takes no constant_values.", mode_name);
  if (constants.get_if<Values>() == nullptr) return pad(x, widths, constants.as<Scalar>());
  return pad(x, widths, pairs_in<Scalar>(constants));
}

Shape common_shape(const Value& arguments) {
  std::vector<Shape> shapes;
  for (const Value& each : std::get<Values>(arguments.variant()))
    shapes.push_back(each.as<Shape>());
  return broadcast_shapes(shapes);
}

std::vector<Array> split_either_way(const Array& x, const Value& cuts, int axis) {
  if (const auto* sections = cuts.get_if<int64_t>()) return split(x, *sections, axis);
  return split_at(x, cuts.as<std::vector<int64_t>>(), axis);
}

void add_views(Table& table) {
  table.row(
      "reshape", "x: Array, shape: Ints, *, copy: bool | None = None",
      +[](const Array& x, const Shape& shape, std::optional<bool> copy) {
        return reshape(copy == true ? ops::unshared("copy", x) : x, shape);
      });
  table.row("permute_dims", "x: Array, axes: list[int]", permute_dims);
  table.row("moveaxis", "x: Array, source: Ints, destination: Ints", moveaxis);
  table.row("swapaxes", "x: Array, axis1: int, axis2: int", swapaxes);
  table.row("matrix_transpose", "x: Array", matrix_transpose);
  table.row(
      "expand_dims", "x: Array, axis: Ints = 0",
      +[](const Array& x, const Axes& axes) { return expand_dims(x, axes); });
  table.row("squeeze", "x: Array, axis: Ints | None = None", squeeze);
  table.row("flip", "x: Array, axis: Ints | None = None", flip);
  table.row("broadcast_to", "x: Array, shape: Ints", broadcast_to);
  table.row("broadcast_arrays", "*arrays: Array -> list[Array]", broadcast_arrays);
  table.row("broadcast_shapes", "*shapes: Ints -> list[int]", common_shape);
  table.row("unstack", "x: Array, axis: int = 0 -> list[Array]", unstack);
  table.row("split", "x: Array, indices_or_sections: Ints, axis: int = 0 -> list[Array]",
            split_either_way);
}

}  // namespace

void add_manipulation(Table& table) {
  add_views(table);
  table.row("concat", "arrays: list[Array], axis: int | None = 0", concat);
  table.row("stack", "arrays: list[Array], axis: int = 0", stack);
  table.row("tile", "x: Array, repetitions: Ints", tile);
  table
      .row(
          "repeat", "x: Array, repeats: Array | Ints, axis: int | None = None",
          +[](const Array& x, const Value& repeats, MaybeAxis axis) {
            return repeat(x, operand_beside(repeats, x), axis);
          })
      .untraceable();
  table.row(
      "roll", "x: Array, shift: Ints, axis: Ints | None = None",
      +[](const Array& x, const std::vector<int64_t>& shifts, const Axes& axes) {
        return roll(x, shifts, axes);
      });
  table.row("pad",
            "x: Array, pad_width: int | list, mode: str = 'constant', *, "
            "constant_values: float | list | None = None",
            pad_as_numpy);
}

}  // namespace weft::registry
