#include "weft/ops/linalg.h"

#include "array_arguments.h"
#include "binding.h"
#include "weft/ops/manipulation.h"

namespace weft::python {
namespace {

Array tensordot_over(const Array& a, const Array& b, nb::handle axes) {
  if (int count = 0; nb::try_cast(axes, count)) return tensordot(a, b, count);
  if (std::vector<Axes> pair; nb::try_cast(axes, pair) && pair.size() == 2) {
    const auto& a_axes = pair[0].list();
    const auto& b_axes = pair[1].list();
    if (a_axes && b_axes) return tensordot(a, b, *a_axes, *b_axes);
  }
  fail<TypeError>("tensordot: axes is {}. Give a count, or a pair of lists of axes.",
                  nb::repr(axes).c_str());
}

}  // namespace

void bind_linalg(nb::module_& module) {
  module.def(
      "matmul", matmul, "x1"_a, "x2"_a, nb::kw_only(), "out_dtype"_a = nb::none(),
      "`x1 @ x2`. `out_dtype` may widen the result: float32 for 16-bit floats, and int32 for "
      "int8.");
  module.def("matrix_transpose", matrix_transpose, "x"_a, "`x` with its last two axes swapped.");
  module.def("vecdot", vecdot, "x1"_a, "x2"_a, nb::kw_only(), "axis"_a = -1,
             "Dot products along `axis`, over the other axes broadcast together.");
  module.def(
      "tensordot", tensordot_over, "x1"_a, "x2"_a, "axes"_a = 2,
      nb::sig("def tensordot(x1: Array, x2: Array, /, axes: int | collections.abc.Sequence["
              "int | collections.abc.Sequence[int]] = 2) -> Array"),
      "Sums products over the last `axes` axes of `x1` and the first of `x2`, or over a pair "
      "of lists of axes.");
  module.def(
      "einsum",
      [](const std::string& subscripts, const nb::args& operands) {
        return einsum(subscripts, arrays_in("einsum", operands));
      },
      nb::sig("def einsum(subscripts: str, /, *operands: Array) -> Array"),
      "NumPy's `einsum`, as in `einsum('bij,bjk->bik', a, b)`.\n\n"
      "Operands are multiplied two at a time, in an order that keeps the products small.");
}

}  // namespace weft::python
