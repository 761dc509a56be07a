#include "weft/ops/manipulation.h"

#include <array>

#include "array_arguments.h"
#include "core/format.h"
#include "indexing.h"
#include "weft/interop/dlpack.h"

namespace weft::python {
namespace {

/// One of NumPy's forms: `n`, `(n,)`, `(before, after)`, or one of the last two for each axis.
template <class T>
std::vector<std::pair<T, T>> to_pairs(nb::handle object, std::string_view name,
                                      std::optional<T> (*convert)(nb::handle)) {
  const auto to_pair = [&](nb::handle row) -> std::optional<std::pair<T, T>> {
    if (!nb::isinstance<nb::sequence>(row)) return std::nullopt;
    const size_t count = nb::len(row);
    if (count != 1 && count != 2) return std::nullopt;
    const std::optional<T> before = convert(row[0]);
    const std::optional<T> after = convert(row[count - 1]);
    return before && after ? std::optional(std::pair(*before, *after)) : std::nullopt;
  };
  const nb::object plain =
      nb::hasattr(object, "tolist") ? object.attr("tolist")() : nb::borrow(object);
  if (const std::optional<T> single = convert(plain)) return {{*single, *single}};
  if (const auto pair = to_pair(plain)) return {*pair};
  if (!nb::isinstance<nb::sequence>(plain)) {
    fail<TypeError>("pad: {} cannot be a {}.", name, python::type_name(object));
  }
  std::vector<std::pair<T, T>> pairs;
  for (const nb::handle row : plain) {
    const auto pair = to_pair(row);
    if (!pair) {
      fail<ValueError>("pad: {} is {}. Give a number, (before, after), or a pair for each axis.",
                       name, nb::repr(object).c_str());
    }
    pairs.push_back(*pair);
  }
  return pairs;
}

PadMode to_pad_mode(const std::string& name) {
  constexpr std::array names{"constant", "edge", "reflect", "symmetric", "wrap"};
  for (size_t i = 0; i < names.size(); ++i) {
    if (name == names.at(i)) return static_cast<PadMode>(i);
  }
  fail<ValueError>("pad: mode '{}' is unknown. Use constant, edge, reflect, symmetric or wrap.",
                   name);
}

Array pad_as_numpy(const Array& x, nb::handle pad_width, const std::string& mode_name,
                   nb::handle constant_values) {
  const PadWidths widths = to_pairs(pad_width, "pad_width", as_integer);
  const PadMode mode = to_pad_mode(mode_name);
  if (constant_values.is_none()) return pad(x, widths, mode);
  if (mode != PadMode::constant) {
    fail<ValueError>("pad: mode '{}' takes no constant_values.", mode_name);
  }
  if (const std::optional<Scalar> value = as_scalar(constant_values)) return pad(x, widths, *value);
  return pad(x, widths, to_pairs(constant_values, "constant_values", as_scalar));
}

Shape common_shape(const nb::args& arguments) {
  std::vector<Shape> shapes;
  for (const nb::handle argument : arguments) {
    const std::optional<Shape> shape = as_shape(argument);
    if (!shape) fail<TypeError>("broadcast_shapes: {} is not a shape.", nb::repr(argument).c_str());
    shapes.push_back(*shape);
  }
  return broadcast_shapes(shapes);
}

void bind_views(nb::module_& module) {
  module.def(
      "reshape",
      [](const Array& x, const Shape& shape, std::optional<bool> copy) {
        return reshape(copy == true ? dlpack::unshared(x) : x, shape);
      },
      "x"_a, "shape"_a, nb::kw_only(), "copy"_a = nb::none(),
      "The same elements in another shape, one size of which may be -1.\n\n"
      "Arrays are values, so `copy` matters only for memory that is shared through DLPack.");
  module.def("permute_dims", permute_dims, "x"_a, "axes"_a, "`x` with its axes in this order.");
  module.def("moveaxis", moveaxis, "x"_a, "source"_a, "destination"_a,
             "Moves each axis of `source` to its place in `destination`.");
  module.def("swapaxes", swapaxes, "x"_a, "axis1"_a, "axis2"_a, "`x` with two axes exchanged.");
  module.def("expand_dims", nb::overload_cast<const Array&, const Axes&>(expand_dims), "x"_a,
             "axis"_a = 0, "Inserts axes of size 1, at these places of the result.");
  module.def("squeeze", squeeze, "x"_a, "axis"_a = nb::none(),
             "Drops these axes, which have size 1, or else all such axes.");
  module.def("flip", flip, "x"_a, "axis"_a = nb::none(), "Reverses these axes, or else all.");
}

void bind_broadcasting(nb::module_& module) {
  module.def("broadcast_to", broadcast_to, "x"_a, "shape"_a, "`x` repeated to fill `shape`.");
  module.def(
      "broadcast_arrays",
      [](const nb::args& arrays) {
        return to_tuple(broadcast_arrays(arrays_in("broadcast_arrays", arrays)));
      },
      "arrays"_a, nb::sig("def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]"),
      "The arrays, broadcast to one shape.");
  module.def(
      "broadcast_shapes", common_shape, "shapes"_a,
      nb::sig(
          "def broadcast_shapes(*shapes: int | collections.abc.Sequence[int]) -> tuple[int, ...]"),
      "The shape that these broadcast to.");
}

void bind_joining(nb::module_& module) {
  module.def("concat", concat, "arrays"_a, "axis"_a.none() = 0,
             "Joins arrays along `axis`. With None, they are flattened first.");
  module.def("stack", stack, "arrays"_a, "axis"_a = 0, "Joins arrays along a new axis.");
  module.def(
      "unstack", [](const Array& x, int axis) { return to_tuple(unstack(x, axis)); }, "x"_a,
      "axis"_a = 0, "The entries of `axis`, each without that axis.");
  module.def("split", split, "x"_a, "indices_or_sections"_a, "axis"_a = 0,
             "Cuts `axis` into this many pieces of one size.");
  module.def("split", split_at, "x"_a, "indices_or_sections"_a, "axis"_a = 0,
             "Cuts `axis` at these positions.");
}

void bind_repeating(nb::module_& module) {
  module.def("tile", tile, "x"_a, "repetitions"_a, "`x` laid this many times along each axis.");
  module.def(
      "repeat",
      [](const Array& x, nb::handle repeats, std::optional<int> axis) {
        const std::optional<Operand> counts = as_operand_beside(repeats, x);
        if (!counts) fail<TypeError>("repeat: repeats cannot be a {}.", python::type_name(repeats));
        return repeat(x, *counts, axis);
      },
      "x"_a, "repeats"_a, "axis"_a = nb::none(),
      nb::sig("def repeat(x: Array, repeats: Array | numpy.typing.ArrayLike, /, "
              "axis: int | None = None) -> Array"),
      "Each entry of `axis`, or of the flat array, `repeats` times.\n\n"
      "An array gives each entry its own count, and is read at the call.");
  module.def(
      "roll",
      [](const Array& x, const Shape& shift, const Axes& axis) {
        return roll(x, std::vector(shift.begin(), shift.end()), axis);
      },
      "x"_a, "shift"_a, "axis"_a = nb::none(),
      "Shifts `axis`, or the flat array. What leaves at one end comes in at the other.");
  module.def("pad", pad_as_numpy, "x"_a, "pad_width"_a, "mode"_a = "constant", nb::kw_only(),
             "constant_values"_a = nb::none(),
             nb::sig("def pad(x: Array, pad_width: numpy.typing.ArrayLike, mode: str = 'constant', "
                     "*, constant_values: numpy.typing.ArrayLike | None = None) -> Array"),
             "As `numpy.pad`, in the modes constant, edge, reflect, symmetric and wrap.");
}

}  // namespace

void bind_manipulation(nb::module_& module) {
  bind_views(module);
  bind_broadcasting(module);
  bind_joining(module);
  bind_repeating(module);
}

}  // namespace weft::python
