#include "core/format.h"
#include "nn/modules/kinds.h"
#include "nn/modules/store.h"
#include "ops/arguments.h"

namespace weft::nn {
namespace {

void add_affine(Module& self, const Shape& shape, const Placement& placement, bool wanted) {
  add_parameter(self, "weight", shape, placement, wanted);
  add_parameter(self, "bias", shape, placement, wanted && self.setting<bool>("bias"));
}

void reset_affine(const Module& self) {
  fill(self, "weight", 1);
  fill(self, "bias", 0);
}

void build_channel_norm(Module& self, const Placement& placement) {
  const Shape channels{size_setting(self, "num_features")};
  add_affine(self, channels, placement, self.setting<bool>("affine"));
  const bool tracks = self.setting<bool>("track_running_stats");
  self.register_buffer("running_mean", Variable(blank(channels, placement, tracks)));
  self.register_buffer("running_var", Variable(blank(channels, placement, tracks)));
  self.register_buffer("num_batches_tracked", Variable(blank({}, {placement.device, i64}, tracks)));
}

void reset_channel_norm(const Module& self) {
  reset_affine(self);
  fill(self, "running_mean", 0);
  fill(self, "running_var", 1);
  fill(self, "num_batches_tracked", 0);
}

void require_rank(const Module& self, const Array& x, int least, int most) {
  if (x.ndim() >= least && x.ndim() <= most) return;
  fail<ValueError>("{}: the input has shape {}. It must have {} axes.", self.kind(), x.shape(),
                   least == most ? std::to_string(most) : weft::format("{} or {}", least, most));
}

Array by_running_statistics(const Module& self, const Array& x) {
  return batch_norm(x, self.get("running_mean"), self.get("running_var"), self.get("weight"),
                    self.get("bias"), self.setting<double>("eps"));
}

/// Normalises by the statistics of `x`, and stores the running ones together with `updates`.
Array train_step(const Module& self, const Array& x, decltype(batch_norm_training)* norm,
                 const Operand& momentum, Assignments updates = {}) {
  const Variable mean = self.variable("running_mean");
  const Variable variance = self.variable("running_var");
  const NormStep step = norm(x, mean.get(), variance.get(), self.get("weight"), self.get("bias"),
                             momentum, self.setting<double>("eps"));
  updates.insert(updates.end(), {{mean, step.running_mean}, {variance, step.running_var}});
  store(updates);
  return step.output;
}

Array run_batch_norm(const Module& self, const Array& x) {
  spatial_axes(self) == 1 ? require_rank(self, x, 2, 3) : require_rank(self, x, 4, 4);
  const bool has_statistics = self.get("running_mean").defined();
  if (has_statistics && !self.training()) return by_running_statistics(self, x);
  if (!has_statistics || !self.setting<bool>("track_running_stats")) {
    const auto eps = self.setting<double>("eps");
    return batch_norm_training(x, {}, {}, self.get("weight"), self.get("bias"), 0, eps).output;
  }
  const Variable counter = self.variable("num_batches_tracked");
  const Array count = counter.get() + 1;
  const auto momentum = self.optional_setting<double>("momentum");
  const Operand share =
      momentum ? Operand(*momentum) : Operand(1 / astype(count, ops::working_type(x.dtype())));
  return train_step(self, x, batch_norm_training, share, {{counter, count}});
}

Array run_instance_norm(const Module& self, const Array& x) {
  const int rank = static_cast<int>(spatial_axes(self)) + 2;
  require_rank(self, x, rank - 1, rank);
  if (x.ndim() < rank) return squeeze(run_instance_norm(self, expand_dims(x, 0)), 0);
  if (!self.training() && self.setting<bool>("track_running_stats")) {
    return by_running_statistics(self, x);
  }
  const double momentum = self.optional_setting<double>("momentum").value_or(0);
  return train_step(self, x, instance_norm_training, momentum);
}

void build_group_norm(Module& self, const Placement& placement) {
  require_multiple(self, "num_channels", "num_groups");
  add_affine(self, {size_setting(self, "num_channels")}, placement, self.setting<bool>("affine"));
}

Array run_group_norm(const Module& self, const Array& x) {
  return group_norm(x, self.setting<int64_t>("num_groups"), self.get("weight"), self.get("bias"),
                    self.setting<double>("eps"));
}

Shape normalized_shape(const Module& self) {
  return Shape(self.setting<Sizes>("normalized_shape").list());
}

void build_rms_norm(Module& self, const Placement& placement) {
  self.set_setting("normalized_shape", self.setting<Sizes>("normalized_shape").list());
  add_parameter(self, "weight", normalized_shape(self), placement,
                self.setting<bool>("elementwise_affine"));
}

Array run_rms_norm(const Module& self, const Array& x) {
  return rms_norm(x, normalized_shape(self), self.get("weight"),
                  self.optional_setting<double>("eps"));
}

void build_layer_norm(Module& self, const Placement& placement) {
  build_rms_norm(self, placement);
  add_affine(self, normalized_shape(self), placement, self.setting<bool>("elementwise_affine"));
}

Array run_layer_norm(const Module& self, const Array& x) {
  return layer_norm(x, normalized_shape(self), self.get("weight"), self.get("bias"),
                    self.setting<double>("eps"));
}

Settings channel_norm_defaults(bool is_batch_norm) {
  const ChannelNormOptions options{.affine = is_batch_norm, .track_running_stats = is_batch_norm};
  return merged(options.with({{"num_features", required}}), {{"bias", true}});
}

}  // namespace

Settings ChannelNormOptions::with(Settings settings) const {
  settings.insert(settings.end(), {{"eps", eps}, {"momentum", momentum}});
  if (affine) settings.emplace_back("affine", affine);
  if (track_running_stats) settings.emplace_back("track_running_stats", track_running_stats);
  return settings;
}

GroupNorm::GroupNorm(int64_t num_groups, int64_t num_channels, double eps, bool affine,
                     const Placement& placement)
    : Layer("GroupNorm",
            {{"num_groups", num_groups},
             {"num_channels", num_channels},
             {"eps", eps},
             {"affine", affine}},
            placement) {}

LayerNorm::LayerNorm(const Sizes& normalized_shape, double eps, bool elementwise_affine, bool bias,
                     const Placement& placement)
    : Layer("LayerNorm",
            {{"normalized_shape", normalized_shape},
             {"eps", eps},
             {"elementwise_affine", elementwise_affine},
             {"bias", bias}},
            placement) {}

RMSNorm::RMSNorm(const Sizes& normalized_shape, std::optional<double> eps, bool elementwise_affine,
                 const Placement& placement)
    : Layer("RMSNorm",
            {{"normalized_shape", normalized_shape},
             {"eps", eps},
             {"elementwise_affine", elementwise_affine}},
            placement) {}

LayerKinds norm_kinds() {
  const Settings batch = channel_norm_defaults(true);
  const Settings instance = channel_norm_defaults(false);
  const Settings group = {{"num_groups", required},
                          {"num_channels", required},
                          {"eps", 1e-5},
                          {"affine", true},
                          {"bias", true}};
  const Settings rms = {{"normalized_shape", required}, {"eps", {}}, {"elementwise_affine", true}};
  const Settings layer = merged(rms, {{"eps", 1e-5}, {"bias", true}});
  return {
      {"BatchNorm1d", batch, run_batch_norm, build_channel_norm, reset_channel_norm},
      {"BatchNorm2d", batch, run_batch_norm, build_channel_norm, reset_channel_norm},
      {"InstanceNorm1d", instance, run_instance_norm, build_channel_norm, reset_channel_norm},
      {"InstanceNorm2d", instance, run_instance_norm, build_channel_norm, reset_channel_norm},
      {"GroupNorm", group, run_group_norm, build_group_norm, reset_affine},
      {"LayerNorm", layer, run_layer_norm, build_layer_norm, reset_affine},
      {"RMSNorm", rms, run_rms_norm, build_rms_norm,
       [](const Module& self) { fill(self, "weight", 1); }},
  };
}

}  // namespace weft::nn
