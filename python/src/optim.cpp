// The C++ side of `weft.optim`, over flat lists. weft/optim/ deals with names and trees.

#include "weft/optim.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "array_arguments.h"
#include "binding.h"
#include "core/format.h"
#include "module_core.h"
#include "weft/ops.h"
#include "weft/training_checkpoint.h"

namespace weft::python {
namespace {

using optim::LossScaler;
using optim::Optimizer;
using OptionalSchedule = std::optional<nb::typed<nb::callable, nb::any(Array)>>;
using GroupTuples =
    std::vector<std::tuple<std::vector<Variable>, std::optional<double>, std::optional<double>>>;

std::vector<OptionalArray> to_gradients(const std::vector<Array>& given) {
  return {given.begin(), given.end()};
}

std::vector<optim::Group> to_groups(const GroupTuples& given) {
  std::vector<optim::Group> groups;
  groups.reserve(given.size());
  for (const auto& [parameters, lr, decay] : given) groups.push_back({parameters, lr, decay});
  return groups;
}

/// Only Python objects hold the result, so it is freed under the GIL.
optim::Schedule to_schedule(const OptionalSchedule& function) {
  if (!function) return {};
  return [function = *function](const Array& step) {
    const WithGil held;
    const nb::object factor = function(step);
    if (nb::isinstance<Array>(factor)) return nb::cast<Array>(factor);
    if (const auto number = as_scalar(factor)) return full_like(step, *number, f32);
    fail<TypeError>("schedule: it gave a {}. It must give the learning rate's factor.",
                    python::type_name(factor));
  };
}

struct BuiltSchedule {
  optim::Schedule function;
};

void bind_schedules(nb::module_& module) {
  const auto wrapped = []<class... Types>(optim::Schedule (*make)(Types...)) {
    return [make](Types... arguments) { return BuiltSchedule{make(arguments...)}; };
  };
  nb::class_<BuiltSchedule>(module, "Schedule", "One of Weft's schedules.")
      .def("__call__",
           [](const BuiltSchedule& self, const Array& step) { return self.function(step); });
  module.def(
      "warmup",
      [](int64_t steps, const OptionalSchedule& then, double start) {
        return BuiltSchedule{optim::warmup(steps, to_schedule(then), start)};
      },
      "steps"_a, "then"_a.none(), "start"_a);
  module.def("linear_decay", wrapped(optim::linear_decay), "steps"_a, "end"_a);
  module.def("cosine_decay", wrapped(optim::cosine_decay), "steps"_a, "end"_a);
  module.def("step_decay", wrapped(optim::step_decay), "step_size"_a, "gamma"_a);
  module.def("exponential_decay", wrapped(optim::exponential_decay), "gamma"_a);
}

void bind_optimizers(nb::module_& module) {
  nb::class_<Optimizer>(module, "Optimizer", "The C++ side of an optimizer.")
      .def("step", [](const Optimizer& self,
                      const ArraysWithGaps& gradients) { self.step(with_gaps(gradients)); })
      .def("step_count", &Optimizer::step_count)
      .def("current_lr", &Optimizer::current_lr)
      .def("lr", &Optimizer::lr)
      .def("weight_decay", &Optimizer::weight_decay)
      .def("set_lr", &Optimizer::set_lr, "value"_a, "group"_a.none())
      .def("set_weight_decay", &Optimizer::set_weight_decay, "value"_a, "group"_a.none())
      .def("state_dict", &Optimizer::state_dict)
      .def("load_state_dict", &Optimizer::load_state_dict);
  module.def(
      "SGD",
      [](const GroupTuples& groups, double lr, double momentum, double dampening, double decay,
         bool nesterov, const OptionalSchedule& schedule) -> Optimizer {
        return optim::SGD(to_groups(groups),
                          {lr, momentum, dampening, decay, nesterov, to_schedule(schedule)});
      },
      "groups"_a, "lr"_a, "momentum"_a, "dampening"_a, "weight_decay"_a, "nesterov"_a,
      "schedule"_a.none());
  module.def(
      "AdamW",
      [](const GroupTuples& groups, double lr, std::pair<double, double> betas, double eps,
         double decay, const OptionalSchedule& schedule) -> Optimizer {
        return optim::AdamW(to_groups(groups),
                            {lr, {betas.first, betas.second}, eps, decay, to_schedule(schedule)});
      },
      "groups"_a, "lr"_a, "betas"_a, "eps"_a, "weight_decay"_a, "schedule"_a.none());
}

void bind_gradient_tools(nb::module_& module) {
  module.def("clip_grad_norm", [](const ArraysWithGaps& gradients, double max_norm) {
    const optim::Clipped clipped = optim::clip_grad_norm(with_gaps(gradients), max_norm);
    return std::pair(to_gradients(clipped.gradients), clipped.norm);
  });
  module.def("clip_grad_value", [](const ArraysWithGaps& gradients, double clip_value) {
    return to_gradients(optim::clip_grad_value(with_gaps(gradients), clip_value));
  });
  nb::class_<LossScaler>(module, "LossScaler", "The C++ side of a loss scaler.")
      .def(
          "__init__",
          [](LossScaler* self, double start, double growth, double backoff, int64_t interval,
             const Device& device) {
            new (self) LossScaler({start, growth, backoff, interval}, device);
          },
          "init_scale"_a, "growth_factor"_a, "backoff_factor"_a, "growth_interval"_a,
          "device"_a = nb::none())
      .def("amplify", &LossScaler::amplify)
      .def("unscale", &LossScaler::unscale)
      .def("step",
           [](const LossScaler& self, const Optimizer& optimizer, const ArraysWithGaps& gradients) {
             return self.step(optimizer, with_gaps(gradients));
           })
      .def("scale", &LossScaler::scale)
      .def("state_dict", &LossScaler::state_dict)
      .def("load_state_dict", &LossScaler::load_state_dict);
}

void bind_checkpoints(nb::module_& module) {
  using Path = const std::filesystem::path&;
  using Optimizers = const std::vector<Optimizer>&;
  using Scaler = const std::optional<LossScaler>&;
  module.def(
      "save_checkpoint",
      [](Path path, const Core& model, Optimizers optimizers, Scaler scaler, const Metadata& text) {
        without_gil(
            [&] { optim::save_checkpoint(path, {*model.module, optimizers, scaler}, text); });
      },
      "path"_a, "model"_a, "optimizers"_a, "scaler"_a.none(), "metadata"_a);
  module.def(
      "load_checkpoint",
      [](Path path, const Core& model, Optimizers optimizers, Scaler scaler) {
        return without_gil(
            [&] { return optim::load_checkpoint(path, {*model.module, optimizers, scaler}); });
      },
      "path"_a, "model"_a, "optimizers"_a, "scaler"_a.none());
}

}  // namespace

void bind_optim(nb::module_& module) {
  bind_schedules(module);
  bind_optimizers(module);
  bind_gradient_tools(module);
  bind_checkpoints(module);
}

}  // namespace weft::python
