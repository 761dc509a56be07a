// Memory, threads and blocks in kernels. weft/_kernel builds Python's control flow on the blocks.

#include "core/format.h"
#include "custom/front_end.h"
#include "kernel_values.h"

namespace weft::python {
namespace {

using kernel::Arg;
using kernel::Buffer;
using kernel::Expr;

kernel::Args kernel_index(nb::handle index) {
  if (!nb::isinstance<nb::tuple>(index)) return {kernel_operand("an index", index)};
  kernel::Args indices;
  for (const nb::handle each : index) indices.push_back(kernel_operand("an index", each));
  // `x[()]`, and a call must have an argument to tell its line.
  if (indices.empty()) indices.emplace_back(0, calling_line());
  return indices;
}

Shape host_shape(nb::handle shape) {
  const bool is_traced = nb::isinstance<Expr>(shape) || nb::isinstance<kernel::Var>(shape);
  if (const auto sizes = is_traced ? std::nullopt : as_shape(shape)) return *sizes;
  refuse_in_kernel(
      "a shape must be of Python's own ints, and an argument's sizes are known only on the device. "
      "Use group_size(), or pass the size as a Const.");
}

void bind_tiles(nb::module_& lang) {
  nb::class_<kernel::Tile>(lang, "Tile", "16×16 elements of a shared matrix.")
      .def_prop_ro("T", &kernel::Tile::transposed, "Its transpose.");
  nb::class_<kernel::TileSum>(lang, "TileSum",
                              "A 16×16 sum of matrix products, which a subgroup holds jointly: all "
                              "its threads must make the same calls, with the same tiles.")
      .def(
          "__init__",
          [](kernel::TileSum* self, DType input) {
            new (self) kernel::TileSum(input, calling_line());
          },
          "dtype"_a, "Zeros, for products of floats, summed in float32, or of int8, in int32.")
      .def("add_product", &kernel::TileSum::add_product, "a"_a, "b"_a, "Adds `a @ b`.")
      .def("store", &kernel::TileSum::store, "target"_a,
           "Writes it to a shared matrix of its type. A barrier must come before that is read.");
}

void bind_buffer_access(nb::class_<Buffer>& buffer) {
  buffer
      .def("__getitem__",
           [](const Buffer& x, nb::handle index) { return x.load(kernel_index(index)); })
      .def(
          "__setitem__",
          [](const Buffer& x, nb::handle index, nb::handle value) {
            x.store(kernel_index(index), kernel_operand("an element", value));
          },
          nb::arg(), nb::arg().none())
      .def(
          "load_or",
          [](const Buffer& x, nb::handle index, const Arg& fill) {
            return x.load_or(kernel_index(index), fill);
          },
          "index"_a, "fill"_a, "`x[index]`, or `fill` where the index is out of range.")
      .def(
          "load_vector",
          [](const Buffer& x, nb::handle index, int count) {
            return x.load_vector(kernel_index(index), count);
          },
          "index"_a, "count"_a, "2, 4, 8 or 16 neighbours along the last axis.")
      .def(
          "load_vector_or",
          [](const Buffer& x, nb::handle index, int count, const Arg& fill) {
            return x.load_vector_or(kernel_index(index), count, fill);
          },
          "index"_a, "count"_a, "fill"_a, "`load_vector`, with `fill` for what is out of range.")
      .def(
          "store_vector",
          [](const Buffer& x, nb::handle index, const nb::sequence& items) {
            std::vector<Expr> values;
            for (const nb::handle item : items) {
              const Arg value = kernel_operand("an element", item);
              values.push_back(value.expr() ? *value.expr() : kernel::Var(x.dtype(), value).get());
            }
            x.store_vector(kernel_index(index), values);
          },
          "index"_a, "values"_a, "The reverse of `load_vector`.")
      .def("tile", &Buffer::tile, "row"_a, "column"_a,
           "The 16×16 elements of a shared matrix from this corner on.");
}

void bind_buffer(nb::module_& lang) {
  nb::class_<Buffer> buffer(lang, "Buffer",
                            "An array as a kernel sees it. It takes one index for each axis, or a "
                            "single one that counts all elements. Negative ones are out of range.");
  buffer.def_prop_ro("dtype", &Buffer::dtype)
      .def_prop_ro("ndim", &Buffer::ndim)
      .def_prop_ro("size", [](const Buffer& x) { return x.size(calling_line()); })
      .def_prop_ro("shape", [](const Buffer& x) {
        nb::list sizes;
        for (int axis = 0; axis < x.ndim(); ++axis) sizes.append(x.shape(axis, calling_line()));
        return nb::typed<nb::tuple, Expr, nb::ellipsis>(nb::tuple(sizes));
      });
  bind_buffer_access(buffer);
  for (const char* method : {"__iter__", "__len__", "__bool__", "__eq__", "__add__", "__radd__",
                             "__sub__", "__rsub__", "__mul__", "__rmul__", "__truediv__"}) {
    buffer.def(method, [](const Buffer&, const nb::args&) {
      refuse_in_kernel("a kernel uses an array one element at a time. Index it, up to its `size`.");
    });
  }

  using Sizes = nb::typed<nb::object, Shape>;
  lang.def(
      "shared",
      [](const Sizes& shape, DType dtype) {
        return kernel::shared(dtype, host_shape(shape), calling_line());
      },
      "shape"_a, "dtype"_a, "An array that a group's threads share. It is undefined at first.");
  lang.def(
      "local",
      [](const Sizes& shape, DType dtype) {
        return kernel::local(dtype, host_shape(shape), calling_line());
      },
      "shape"_a, "dtype"_a, "A thread's own array of at most 1,024 zeros.");
}

void bind_atomics(nb::module_& lang) {
  using Atomic = Expr (*)(const kernel::Element&, const Arg&);
  const std::pair<const char*, Atomic> atomics[] = {{"atomic_add", kernel::atomic_add},
                                                    {"atomic_min", kernel::atomic_min},
                                                    {"atomic_max", kernel::atomic_max},
                                                    {"atomic_and", kernel::atomic_and},
                                                    {"atomic_or", kernel::atomic_or},
                                                    {"atomic_xor", kernel::atomic_xor},
                                                    {"atomic_exchange", kernel::atomic_exchange}};
  for (const auto& [name, atomic] : atomics) {
    lang.def(
        name,
        [apply = atomic](const Buffer& x, nb::handle index, const Arg& value) {
          return apply(x.at(kernel_index(index)), value);
        },
        "array"_a, "index"_a, "value"_a,
        "Updates `array[index]` as one step, and gives its old value.");
  }
  lang.def(
      "atomic_compare_exchange",
      [](const Buffer& x, nb::handle index, const Arg& expected, const Arg& value) {
        return kernel::atomic_compare_exchange(x.at(kernel_index(index)), expected, value);
      },
      "array"_a, "index"_a, "expected"_a, "value"_a,
      "Writes `value` if `array[index]` has the bits of `expected`, and gives its old value.");
}

template <class Result>
void bind_at_line(nb::module_& lang, const char* name, Result (*function)(kernel::Place),
                  const char* doc) {
  lang.def(name, [function] { return function(calling_line()); }, doc);
}

template <class Triple>
void bind_triple(nb::module_& lang, const char* name, const char* doc) {
  nb::class_<Triple>(lang, name, doc)
      .def_ro("x", &Triple::x)
      .def_ro("y", &Triple::y)
      .def_ro("z", &Triple::z)
      .def(
          "__getitem__",
          [](const Triple& self, nb::handle axis) {
            return nb::make_tuple(self.x, self.y, self.z).attr("__getitem__")(axis);
          },
          nb::sig("def __getitem__(self, axis: int | slice, /) -> typing.Any"))
      .def("__eq__", [](const Triple&, nb::handle) { refuse_in_kernel("compare its x, y or z."); });
}

void bind_grid(nb::module_& lang) {
  bind_triple<kernel::Coordinates>(lang, "Coordinates", "Three int32. Neighbours differ in `x`.");
  bind_triple<kernel::GroupSize>(lang, "GroupSize", "Three Python numbers.");
  bind_at_line(lang, "global_id", kernel::global_id, "The thread's place in the grid.");
  bind_at_line(lang, "local_id", kernel::local_id, "The thread's place in its group.");
  bind_at_line(lang, "local_index", kernel::local_index, "`local_id` as one number.");
  bind_at_line(lang, "group_id", kernel::group_id, "The group's place in the grid.");
  bind_at_line(lang, "group_count", kernel::group_count, "The groups along each axis.");
  bind_at_line(lang, "grid_size", kernel::grid_size, "`group_count` times `group_size`.");
  bind_at_line(lang, "group_size", kernel::group_size,
               "The threads of a group, known as it is traced.");
  bind_at_line(lang, "subgroup_id", kernel::subgroup_id, "The subgroup's place in its group.");
  bind_at_line(lang, "lane_id", kernel::lane_id, "The thread's place in its subgroup.");
  bind_at_line(lang, "barrier", kernel::barrier,
               "The group's threads meet, and see each other's writes to shared arrays.");
  lang.attr("subgroup_size") = kernel::subgroup_size;
  lang.attr("tile_size") = kernel::tile_size;
}

void bind_collectives(nb::module_& lang) {
  lang.def("group_sum", kernel::group_sum, "x"_a, "The sum over the group, in each thread.");
  lang.def("group_min", kernel::group_min, "x"_a, "The least in the group, in each thread.");
  lang.def("group_max", kernel::group_max, "x"_a, "The greatest in the group, in each thread.");
  lang.def("subgroup_sum", kernel::subgroup_sum, "x"_a, "The sum over the subgroup.");
  lang.def("subgroup_min", kernel::subgroup_min, "x"_a, "The least in the subgroup.");
  lang.def("subgroup_max", kernel::subgroup_max, "x"_a, "The greatest in the subgroup.");
  lang.def("subgroup_shuffle", kernel::subgroup_shuffle, "x"_a, "lane"_a,
           "The `x` of another lane, which each thread may choose.");
  lang.def("subgroup_broadcast", kernel::subgroup_broadcast, "x"_a, "lane"_a,
           "The `x` of one lane.");
  lang.def("subgroup_shuffle_xor", kernel::subgroup_shuffle_xor, "x"_a, "mask"_a,
           "The `x` of lane `lane_id() ^ mask`.");
}

void bind_blocks(nb::module_& lang) {
  lang.def("begin_when", kernel::begin_when, "condition"_a);
  lang.def("begin_loop", kernel::begin_loop, "first"_a, "limit"_a, "step"_a);
  bind_at_line(lang, "begin_otherwise", kernel::begin_otherwise,
               "Begins the other threads' block.");
  bind_at_line(lang, "begin_endless_loop", kernel::begin_endless_loop,
               "Begins a loop without a test.");
  bind_at_line(lang, "end_block", kernel::end_block, "Ends the innermost block.");
  bind_at_line(lang, "break_loop", kernel::break_loop, "Leaves the innermost loop.");
  bind_at_line(lang, "continue_loop", kernel::continue_loop, "Goes on to its next round.");
  bind_at_line(lang, "exit_thread", kernel::exit_thread, "Ends this thread's work.");
  lang.def(
      "print_line",
      [](const std::string& text, const std::vector<Expr>& values) {
        kernel::print(text, kernel::Args(values.begin(), values.end()), calling_line());
      },
      "text"_a, "values"_a);
}

}  // namespace

void bind_kernel_language(nb::module_& lang) {
  bind_tiles(lang);
  bind_buffer(lang);
  bind_atomics(lang);
  bind_grid(lang);
  bind_collectives(lang);
  bind_blocks(lang);
}

}  // namespace weft::python
