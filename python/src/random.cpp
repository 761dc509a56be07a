// `weft.random`.

#include "weft/random.h"

#include <nanobind/stl/pair.h>

#include "binding.h"
#include "core/format.h"

namespace weft::python {
namespace {

using random::Key;
using OptionalKey = std::optional<Key>;

Key given_or_next(const OptionalKey& key) { return key ? *key : random::next_key(); }

void bind_keys(nb::module_& module) {
  nb::class_<Key>(module, "Key", "Names one stream of numbers, which is the same on every device.")
      .def(
          "__eq__",
          [](Key self, nb::handle other) {
            return nb::isinstance<Key>(other) && nb::cast<Key>(other).bits == self.bits;
          },
          "other"_a.none())
      .def("__hash__", [](Key self) { return self.bits; })
      .def("__repr__", [](Key self) { return weft::format("<Key {:016x}>", self.bits); });

  module.def("key", random::key, "seed"_a, "The key for a seed from 0 to 2**64 - 1.");
  module.def("fold_in", random::fold_in, "key"_a, "index"_a, "An independent key for each index.");
  module.def("seed", random::seed, "seed"_a,
             "Restarts the sequence of keys that calls without a key draw from. Until this is "
             "called, it differs from run to run.");
  module.def(
      "get_state",
      [] {
        const random::State state = random::get_state();
        return std::pair(state.seed, state.drawn);
      },
      "Where that sequence stands: its seed, and how many keys have been drawn.");
  module.def(
      "set_state",
      [](std::pair<uint64_t, uint64_t> state) { random::set_state({state.first, state.second}); },
      "state"_a, "Goes back to a result of `get_state`, so that the same keys come again.");
}

}  // namespace

void bind_random(nb::module_& module) {
  bind_keys(module);
  const auto dtype = "dtype"_a = nb::none();
  const auto device = "device"_a = nb::none();
  const auto key = "key"_a = nb::none();

  module.def(
      "uniform",
      [](const Shape& shape, std::optional<DType> type, const Device& on, const OptionalKey& from) {
        return random::uniform(given_or_next(from), shape, type.value_or(f32), on);
      },
      "shape"_a = Shape{}, dtype, device, nb::kw_only(), key,
      "Uniform on [0, 1), in float32 by default.");
  module.def(
      "normal",
      [](const Shape& shape, std::optional<DType> type, const Device& on, const OptionalKey& from) {
        return random::normal(given_or_next(from), shape, type.value_or(f32), on);
      },
      "shape"_a = Shape{}, dtype, device, nb::kw_only(), key,
      "Normal with mean 0 and variance 1, in float32 by default.");
  module.def(
      "integers",
      [](int64_t low, int64_t high, const Shape& shape, std::optional<DType> type, const Device& on,
         const OptionalKey& from) {
        return random::integers(given_or_next(from), low, high, shape, type.value_or(i64), on);
      },
      "low"_a, "high"_a, "shape"_a = Shape{}, dtype, device, nb::kw_only(), key,
      "Uniform integers in [low, high), in int64 by default.");
  module.def(
      "categorical",
      [](const Array& logits, const OptionalKey& from) {
        return random::categorical(given_or_next(from), logits);
      },
      "logits"_a, nb::kw_only(), key,
      "An index along the last axis, drawn with the probabilities `softmax(logits)`.");
}

}  // namespace weft::python
