// Making a layer from its row, and what the rows share.

#include <algorithm>

#include "core/format.h"
#include "nn/dropout.h"
#include "nn/front_end.h"
#include "nn/modules/kinds.h"
#include "weft/nn/init.h"

namespace weft::nn {

const LayerKinds& all_kinds() {
  static const LayerKinds kinds = [] {
    LayerKinds all;
    for (const auto table : {stateless_kinds, weighted_kinds, norm_kinds, attention_kinds}) {
      for (LayerKind& kind : table()) all.push_back(std::move(kind));
    }
    return all;
  }();
  return kinds;
}

namespace {

const LayerKind& kind_named(std::string_view name) {
  const auto found = std::ranges::find(all_kinds(), name, &LayerKind::name);
  if (found != all_kinds().end()) return *found;
  std::vector<std::string> names;
  for (const LayerKind& kind : all_kinds()) names.emplace_back(kind.name);
  fail<ValueError>("There is no layer \"{}\". Use one of: {}.", name, join(names));
}

/// Whether `value` is `usual`, or `usual` repeated for each axis.
bool is_usual(const Setting& value, const Setting& usual) {
  const auto sizes = value.as<Sizes>();
  const auto is_usual_size = [&](int64_t size) { return usual == size; };
  return value == usual || (sizes && std::ranges::all_of(sizes->list(), is_usual_size));
}

}  // namespace

Layer::Layer(const LayerKind& kind, const Settings& settings)
    : Module(std::string(kind.name), kind.defaults), kind_(&kind) {
  for (const auto& [name, value] : settings) set_setting(name, value);
  for (const auto& [name, value] : this->settings()) {
    if (value == required) fail<TypeError>("{}: {} is missing.", kind.name, name);
  }
}

Layer::Layer(std::string_view kind, const Settings& settings, const Placement& placement)
    : Layer(kind_named(kind), settings) {
  if (!is_floating(placement.dtype)) {
    fail<TypeError>("{}: dtype is {}. Use f16, bf16, f32 or f64.", kind, placement.dtype);
  }
  if (kind_->build != nullptr) kind_->build(*this, placement);
  reset_parameters();
}

Layer Access::bare_layer(std::string_view kind, const Settings& settings) {
  return {kind_named(kind), settings};
}

Array Layer::forward(const Array& x) const { return kind_->forward(*this, x); }

void Layer::reset_parameters() const {
  if (kind_->reset != nullptr) kind_->reset(*this);
}

std::string Layer::extra_repr() const {
  Settings unusual;
  for (const auto& [name, usual] : kind_->defaults) {
    if (!is_usual(setting(name), usual)) unusual.emplace_back(name, setting(name));
  }
  return to_string(unusual);
}

Layer Layer::clone() const {
  Layer copy(*kind_, settings());
  copy.set_training(training());
  for (const auto& [name, role, variable, module] : members()) {
    if (role == Role::parameter) {
      copy.register_parameter(name, variable.get());
    } else if (role != Role::module) {
      copy.register_buffer(name, variable.get(), role == Role::buffer);
    } else if (const auto* layer = dynamic_cast<const Layer*>(module.get())) {
      copy.register_module(name, layer->clone());
    } else {
      fail<TypeError>("{}: cannot copy \"{}\", which is not one of Weft's layers.", kind(), name);
    }
  }
  return copy;
}

int64_t size_setting(const Module& self, std::string_view name, int64_t least) {
  const auto size = self.setting<int64_t>(name);
  if (size < least || size > INT32_MAX) {
    fail<ValueError>("{}: {} is {}. Give a number from {} to {}.", self.kind(), name, size, least,
                     INT32_MAX);
  }
  return size;
}

void require_multiple(const Module& self, std::string_view whole, std::string_view parts) {
  const int64_t size = size_setting(self, whole);
  const int64_t count = size_setting(self, parts, 1);
  if (size % count != 0) {
    fail<ValueError>("{}: {} ({}) must be divisible by {} ({}).", self.kind(), whole, size, parts,
                     count);
  }
}

void require_probability(const Module& self, std::string_view name) {
  check_probability(self.kind(), name, self.setting<double>(name));
}

size_t spatial_axes(const Module& self) { return self.Module::kind().ends_with("1d") ? 1 : 2; }

Array blank(const Shape& shape, const Placement& placement, bool wanted) {
  if (!wanted) return {};
  return zeros(shape, placement.dtype, placement.device ? *placement.device : Device());
}

void add_parameter(Module& self, const std::string& name, const Shape& shape,
                   const Placement& placement, bool wanted) {
  self.register_parameter(name, Variable(blank(shape, placement, wanted)));
}

void fill(const Module& self, std::string_view path, Scalar value) {
  if (self.get(path).defined()) init::constant_(self.variable(path), value);
}

Settings merged(Settings settings, const Settings& more) {
  for (const auto& setting : more) {
    const auto old = std::ranges::find(settings, setting.first, &Settings::value_type::first);
    if (old == settings.end()) {
      settings.push_back(setting);
    } else {
      old->second = setting.second;
    }
  }
  return settings;
}

}  // namespace weft::nn
