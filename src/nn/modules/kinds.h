#pragma once

// A layer is a row in one of the tables of this folder.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nn/layers.h"

namespace weft::nn {

struct LayerKind {
  std::string_view name;
  /// Every setting, with its default. One that must be given is `required`.
  Settings defaults;
  Array (*forward)(const Module& self, const Array& x);
  /// Checks and completes the settings, and registers the members.
  void (*build)(Module& self, const Placement& placement) = nullptr;
  /// Gives the layer's own variables their initial values.
  void (*reset)(const Module& self) = nullptr;
};

using LayerKinds = std::vector<LayerKind>;

inline constexpr const char* required = "<required>";

const LayerKinds& all_kinds();
LayerKinds stateless_kinds();
LayerKinds weighted_kinds();
LayerKinds norm_kinds();
LayerKinds attention_kinds();

/// A setting that counts something.
int64_t size_setting(const Module& self, std::string_view name, int64_t least = 0);
/// Raises unless the setting `whole` is a multiple of the setting `parts`.
void require_multiple(const Module& self, std::string_view whole, std::string_view parts);
void require_probability(const Module& self, std::string_view name);
/// 1 or 2, from the end of a kind's name such as "Conv2d".
size_t spatial_axes(const Module& self);

/// An array for `reset` to fill, or an undefined one if it is not `wanted`.
Array blank(const Shape& shape, const Placement& placement, bool wanted = true);
/// Registers such an array as a parameter.
void add_parameter(Module& self, const std::string& name, const Shape& shape,
                   const Placement& placement, bool wanted = true);
/// Fills a variable, unless it was left out.
void fill(const Module& self, std::string_view path, Scalar value);

/// `settings`, with `more` added or put in place of those of the same names.
Settings merged(Settings settings, const Settings& more);

}  // namespace weft::nn
