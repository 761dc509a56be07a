// `weft.nn.init`.

#include "core/format.h"
#include "live_array.h"
#include "weft/nn/init.h"

namespace weft::python {
namespace {

namespace init = nn::init;

template <class T>
using Text = std::conditional_t<std::is_same_v<T, std::string_view>, const std::string&, T>;

/// Makes `function` take any array, assign to it and return it.
template <class... Options>
auto refilling(void (*function)(const Variable&, Options...)) {
  return [function](nb::handle_t<Array> tensor,
                    Text<Options>... options) -> nb::typed<nb::object, Array> {
    if (nb::isinstance<Excerpt>(tensor)) {
      fail<TypeError>(
          "init: filling a part of a parameter would not change the parameter. Assign to the part, "
          "as in `p[0] = 0`.");
    }
    const Variable variable(nb::cast<Array>(tensor));
    function(variable, options...);
    nb::cast<Array&>(tensor) = variable.get();
    synchronize_if_live(tensor);
    return nb::borrow(tensor);
  };
}

}  // namespace

void bind_nn_init(nb::module_& module) {
  const auto tensor = "tensor"_a;
  module.def(
      "calculate_gain",
      [](const std::string& nonlinearity, std::optional<double> param) {
        return init::calculate_gain(nonlinearity, param);
      },
      "nonlinearity"_a, "param"_a = nb::none(),
      "What a weight's deviation is scaled by before `nonlinearity`. `param` is leaky ReLU's "
      "slope.");
  module.def("constant_", refilling(init::constant_), tensor, "val"_a, "Fills with `val`.");
  module.def("zeros_", refilling(init::zeros_), tensor, "Fills with 0.");
  module.def("ones_", refilling(init::ones_), tensor, "Fills with 1.");
  module.def("eye_", refilling(init::eye_), tensor, "Fills a matrix with the identity.");
  module.def("uniform_", refilling(init::uniform_), tensor, "a"_a = 0.0, "b"_a = 1.0,
             "Fills with values drawn evenly from `a` to `b`.");
  module.def("normal_", refilling(init::normal_), tensor, "mean"_a = 0.0, "std"_a = 1.0,
             "Fills with values of a normal distribution.");
  module.def("trunc_normal_", refilling(init::trunc_normal_), tensor, "mean"_a = 0.0, "std"_a = 1.0,
             "a"_a = -2.0, "b"_a = 2.0, "Fills with normal values that lie from `a` to `b`.");
  module.def("xavier_uniform_", refilling(init::xavier_uniform_), tensor, "gain"_a = 1.0,
             "Uniform values of deviation `gain * sqrt(2 / (fan_in + fan_out))`.");
  module.def("xavier_normal_", refilling(init::xavier_normal_), tensor, "gain"_a = 1.0,
             "Normal values of deviation `gain * sqrt(2 / (fan_in + fan_out))`.");
  module.def("kaiming_uniform_", refilling(init::kaiming_uniform_), tensor, "a"_a = 0.0,
             "mode"_a = "fan_in", "nonlinearity"_a = "leaky_relu",
             "Uniform values of deviation `calculate_gain(nonlinearity, a) / sqrt(fan)`.");
  module.def("kaiming_normal_", refilling(init::kaiming_normal_), tensor, "a"_a = 0.0,
             "mode"_a = "fan_in", "nonlinearity"_a = "leaky_relu",
             "Normal values of deviation `calculate_gain(nonlinearity, a) / sqrt(fan)`.");
}

}  // namespace weft::python
