// The C++ side of `weft.nn`. Each Python module owns a `Core`; the classes are in weft/nn/.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "core/format.h"
#include "live_array.h"
#include "module_core.h"
#include "nn/front_end.h"
#include "nn_settings.h"
#include "weft/nn/transformer.h"

namespace weft::python {
namespace {

using nn::Module;

/// A module that C++ runs and prints through its Python object, which may override either.
template <class Base>
class Owned : public Base {
 public:
  Owned(Base base, nb::object weak_owner) : Base(std::move(base)), owner_(std::move(weak_owner)) {}
  ~Owned() override {
    const WithGil held;
    owner_.reset();
  }

  Array forward(const Array& x) const override {
    const WithGil held;
    const nb::object result = owner_()(x);
    if (nb::isinstance<Array>(result)) return nb::cast<Array>(result);
    fail<TypeError>("{} returned {}, where one array is needed.", kind(),
                    python::type_name(result));
  }
  std::string kind() const override {
    const WithGil held;
    return nb::cast<std::string>(owner_().type().attr("__name__"));
  }
  std::string extra_repr() const override {
    const WithGil held;
    return nb::str(owner_().attr("extra_repr")()).c_str();
  }

 private:
  nb::object owner_;
};

template <class T>
std::vector<std::string> names_in(const nn::Named<T>& named) {
  std::vector<std::string> names;
  names.reserve(named.size());
  for (const auto& [name, value] : named) names.push_back(name);
  return names;
}

std::pair<std::vector<std::string>, std::vector<std::string>> as_pair(nn::IncompatibleKeys keys) {
  return {std::move(keys.missing_keys), std::move(keys.unexpected_keys)};
}

using CoreSelf = const Core&;
using Name = const std::string&;
using Path = const std::filesystem::path&;

void bind_making(nb::class_<Core>& core) {
  core.def_static(
          "of_module",
          [](const nb::object& owner) {
            return Core{std::make_shared<Owned<Module>>(Module(), owner)};
          },
          "weak_owner"_a, "An empty module.")
      .def_static(
          "of_layer",
          [](const nb::object& owner, Name kind, const SettingsDict& settings) {
            auto layer = nn::Access::bare_layer(kind, to_settings(kind, settings));
            return Core{std::make_shared<Owned<nn::Layer>>(std::move(layer), owner)};
          },
          "weak_owner"_a, "kind"_a, "settings"_a, "A layer with no members yet.")
      .def_static(
          "build",
          [](Name kind, const SettingsDict& settings, const std::optional<Device>& device,
             std::optional<DType> dtype) {
            return Core{
                share(nn::Layer(kind, to_settings(kind, settings), placement(device, dtype)))};
          },
          "kind"_a, "settings"_a, "device"_a.none(), "dtype"_a.none(),
          "A whole layer that no Python object owns.");
}

void bind_members(nb::class_<Core>& core) {
  core.def("add_parameter", [](CoreSelf self, Name name,
                               const Variable& place) { self->register_parameter(name, place); })
      .def("add_buffer", [](CoreSelf self, Name name, const Variable& place,
                            bool persistent) { self->register_buffer(name, place, persistent); })
      .def("add_module", [](CoreSelf self, Name name,
                            CoreSelf child) { self->register_module(name, child.module); })
      .def_static("empty_variable", [] { return Variable(); })
      .def("remove", [](CoreSelf self, Name name) { self->remove(name); })
      .def("roles",
           [](CoreSelf self) {
             constexpr const char* spelled[] = {"parameter", "buffer", "transient", "module"};
             nn::Named<std::string> roles;
             for (const Module::Member& member : self->members()) {
               roles.emplace_back(member.name, spelled[static_cast<size_t>(member.role)]);
             }
             return roles;
           })
      .def("child", [](CoreSelf self, Name name) { return Core{self->child(name)}; })
      .def("variable",
           [](CoreSelf self, Name name) {
             const Variable variable = self->variable(name);
             return variable.get().defined() ? std::optional(variable) : std::nullopt;
           })
      .def("assign", [](CoreSelf self, Name name, const Array& value) { self->set(name, value); })
      .def("settings", [](CoreSelf self) { return to_dict(self->settings()); })
      .def(
          "set_setting",
          [](CoreSelf self, Name name, nb::handle value) {
            self->set_setting(name, to_setting(self->kind(), name, value));
          },
          "name"_a, "value"_a.none())
      .def_prop_rw(
          "training", [](CoreSelf self) { return self->training(); },
          [](CoreSelf self, bool mode) { self->set_training(mode); })
      .def("tie_to_trace", [](CoreSelf self) { self->tie_to_trace(); })
      .def("mark_changed", [](CoreSelf self) { self->mark_changed(); });
}

void bind_tree(nb::class_<Core>& core) {
  core.def("parameter_paths",
           [](CoreSelf self, bool recurse, bool once) {
             return names_in(self->named_parameters(recurse, once));
           })
      .def("buffer_paths", [](CoreSelf self, bool recurse,
                              bool once) { return names_in(self->named_buffers(recurse, once)); })
      .def("module_paths",
           [](CoreSelf self, bool once) { return names_in(self->named_modules(once)); })
      .def("child_names", [](CoreSelf self) { return names_in(self->named_children()); })
      .def("parameter_count", [](CoreSelf self) { return self->parameter_count(); })
      .def("state_dict", [](CoreSelf self) { return self->state_dict(); })
      .def("load_state_dict",
           [](CoreSelf self, const nn::Named<Array>& state, bool strict) {
             return as_pair(without_gil([&] { return self->load_state_dict(state, strict); }));
           })
      .def("save", [](CoreSelf self, Path path) { without_gil([&] { self->save(path); }); })
      .def("load",
           [](CoreSelf self, Path path, bool strict) {
             return as_pair(without_gil([&] { return self->load(path, strict); }));
           })
      .def(
          "to",
          [](CoreSelf self, const std::optional<Device>& device, std::optional<DType> dtype) {
            without_gil([&] { self->to(device, dtype); });
          },
          "device"_a.none(), "dtype"_a.none())
      .def("text", [](CoreSelf self) { return nn::to_string(*self.module); });
}

std::pair<Array, OptionalArray> attend(CoreSelf self, const Array& query, const Array& key,
                                       const Array& value, const OptionalArray& attn_mask,
                                       const OptionalArray& key_padding_mask, bool is_causal,
                                       bool need_weights, bool average) {
  using enum nn::AttentionWeights;
  const nn::AttentionResult result = nn::multi_head_attention(
      *self.module, query, key, value, {attn_mask, key_padding_mask, is_causal},
      need_weights ? (average ? averaged : by_head) : none);
  return {result.output, result.weights};
}

void bind_running(nb::class_<Core>& core) {
  // The qualified calls reach Weft's own code, and not the Python object that is calling.
  core.def("kind", [](CoreSelf self) { return self->Module::kind(); })
      .def("forward", [](CoreSelf self, const Array& x) { return self.layer().Layer::forward(x); })
      .def("extra_repr", [](CoreSelf self) { return self.layer().Layer::extra_repr(); })
      .def("reset_parameters", [](CoreSelf self) { self.layer().reset_parameters(); })
      .def("conv_transpose_to_size",
           [](CoreSelf self, const Array& x, const Shape& size) {
             return nn::conv_transpose_to_size(*self.module, x, size);
           })
      .def("attend", attend, "query"_a, "key"_a, "value"_a, "attn_mask"_a.none(),
           "key_padding_mask"_a.none(), "is_causal"_a, "need_weights"_a, "average"_a)
      .def("transformer_block", [](CoreSelf self, const Array& src, nb::handle attention) {
        return nn::transformer_block(*self.module, src,
                                     [&](const Array& x) { return nb::cast<Array>(attention(x)); });
      });
}

}  // namespace

void bind_nn_modules(nb::module_& module) {
  nb::class_<Core> core(module, "Core", "The C++ side of a `Module`.");
  bind_making(core);
  bind_members(core);
  bind_tree(core);
  bind_running(core);
}

}  // namespace weft::python
