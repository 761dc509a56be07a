// The members of the attention layers, and the transformer block.

#include "weft/nn/transformer.h"

#include "core/format.h"
#include "nn/modules/kinds.h"
#include "weft/nn/init.h"

namespace weft::nn {
namespace {

void complete(Module& self, std::string_view name, int64_t value) {
  if (self.setting(name).empty()) self.set_setting(name, value);
}

void complete_attention_settings(Module& self) {
  const int64_t size = size_setting(self, "embed_dim", 1);
  const int64_t heads = size_setting(self, "num_heads", 1);
  if (self.setting("head_dim").empty()) require_multiple(self, "embed_dim", "num_heads");
  complete(self, "head_dim", size / heads);
  complete(self, "num_kv_heads", heads);
  complete(self, "kdim", size);
  complete(self, "vdim", size);
  require_multiple(self, "num_heads", "num_kv_heads");
  require_probability(self, "dropout");
}

void build_attention(Module& self, const Placement& placement) {
  complete_attention_settings(self);
  const int64_t size = size_setting(self, "embed_dim");
  const int64_t kdim = size_setting(self, "kdim");
  const int64_t vdim = size_setting(self, "vdim");
  const int64_t queries = size_setting(self, "num_heads") * size_setting(self, "head_dim", 1);
  const int64_t keys = size_setting(self, "num_kv_heads") * size_setting(self, "head_dim");
  const bool packed = kdim == size && vdim == size;
  const bool bias = self.setting<bool>("bias");
  add_parameter(self, "q_proj_weight", {queries, size}, placement, !packed);
  add_parameter(self, "k_proj_weight", {keys, kdim}, placement, !packed);
  add_parameter(self, "v_proj_weight", {keys, vdim}, placement, !packed);
  add_parameter(self, "in_proj_weight", {queries + 2 * keys, size}, placement, packed);
  add_parameter(self, "in_proj_bias", {queries + 2 * keys}, placement, bias);
  add_parameter(self, "bias_k", {1, 1, keys}, placement, self.setting<bool>("add_bias_kv"));
  add_parameter(self, "bias_v", {1, 1, keys}, placement, self.setting<bool>("add_bias_kv"));
  self.register_module("out_proj", Linear(queries, size, bias, placement));
}

void reset_attention(const Module& self) {
  for (const char* name : {"in_proj_weight", "q_proj_weight", "k_proj_weight", "v_proj_weight"}) {
    if (self.get(name).defined()) init::xavier_uniform_(self.variable(name));
  }
  for (const char* name : {"bias_k", "bias_v"}) {
    if (self.get(name).defined()) init::xavier_normal_(self.variable(name));
  }
  fill(self, "in_proj_bias", 0);
  fill(self, "out_proj.bias", 0);
}

Array attend_to_itself(const Module& attention, const Array& x, const AttentionMasks& masks) {
  return multi_head_attention(attention, x, x, x, masks, AttentionWeights::none).output;
}

using Activation = Array (*)(const Array&);

Activation named_activation(const Module& self) {
  const auto name = self.setting<std::string>("activation");
  if (name == "relu") return relu;
  if (name == "gelu") return [](const Array& x) { return gelu(x); };
  if (name == "silu") return silu;
  fail<ValueError>("{}: activation is \"{}\". Use relu, gelu or silu, or give a module.",
                   self.kind(), name);
}

void build_block(Module& self, const Placement& placement) {
  named_activation(self);
  const int64_t size = size_setting(self, "d_model", 1);
  const int64_t hidden = size_setting(self, "dim_feedforward");
  const bool bias = self.setting<bool>("bias");
  const auto p = self.setting<double>("dropout");
  const auto eps = self.setting<double>("layer_norm_eps");
  Settings attention = {{"embed_dim", size}, {"num_heads", self.setting("nhead")}};
  for (const char* name : {"dropout", "bias", "batch_first", "head_dim", "num_kv_heads", "flash"}) {
    attention.emplace_back(name, self.setting(name));
  }
  self.register_module("self_attn", Layer("MultiheadAttention", attention, placement));
  self.register_module("linear1", Linear(size, hidden, bias, placement));
  self.register_module("dropout", Dropout(p));
  self.register_module("linear2", Linear(hidden, size, bias, placement));
  self.register_module("norm1", LayerNorm(size, eps, true, bias, placement));
  self.register_module("norm2", LayerNorm(size, eps, true, bias, placement));
  self.register_module("dropout1", Dropout(p));
  self.register_module("dropout2", Dropout(p));
}

Array run_block(const Module& self, const Array& src, const AttentionMasks& masks) {
  return transformer_block(self, src, [&](const Array& x) {
    return attend_to_itself(*self.child("self_attn"), x, masks);
  });
}

}  // namespace

Array transformer_block(const Module& layer, const Array& src,
                        const std::function<Array(const Array&)>& attend) {
  const auto run = [&](std::string_view name, const Array& x) {
    return layer.child(name)->forward(x);
  };
  const auto activate = [&](const Array& x) {
    return layer.find("activation") != nullptr ? run("activation", x) : named_activation(layer)(x);
  };
  const auto attention = [&](const Array& x) { return run("dropout1", attend(x)); };
  const auto feed_forward = [&](const Array& x) {
    return run("dropout2", run("linear2", run("dropout", activate(run("linear1", x)))));
  };
  if (layer.setting<bool>("norm_first")) {
    const Array x = src + attention(run("norm1", src));
    return x + feed_forward(run("norm2", x));
  }
  const Array x = run("norm1", src + attention(src));
  return run("norm2", x + feed_forward(x));
}

Settings HeadOptions::with(Settings settings) const {
  return merged(std::move(settings),
                {{"head_dim", head_dim}, {"num_kv_heads", num_kv_heads}, {"flash", flash}});
}

Settings MultiheadAttentionOptions::with(Settings settings) const {
  return heads.with(merged(std::move(settings), {{"dropout", dropout},
                                                 {"bias", bias},
                                                 {"add_bias_kv", add_bias_kv},
                                                 {"add_zero_attn", add_zero_attn},
                                                 {"kdim", kdim},
                                                 {"vdim", vdim},
                                                 {"batch_first", batch_first}}));
}

Settings TransformerOptions::with(Settings settings) const {
  return heads.with(merged(std::move(settings), {{"dim_feedforward", dim_feedforward},
                                                 {"dropout", dropout},
                                                 {"activation", activation},
                                                 {"layer_norm_eps", layer_norm_eps},
                                                 {"batch_first", batch_first},
                                                 {"norm_first", norm_first},
                                                 {"bias", bias}}));
}

MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                       const MultiheadAttentionOptions& options,
                                       const Placement& placement)
    : Layer("MultiheadAttention",
            options.with({{"embed_dim", embed_dim}, {"num_heads", num_heads}}), placement) {}

TransformerEncoderLayer::TransformerEncoderLayer(int64_t d_model, int64_t nhead,
                                                 const TransformerOptions& options,
                                                 const Placement& placement)
    : Layer("TransformerEncoderLayer", options.with({{"d_model", d_model}, {"nhead", nhead}}),
            placement) {}

Array TransformerEncoderLayer::forward(const Array& src, const AttentionMasks& masks) const {
  return run_block(*this, src, masks);
}

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& encoder_layer,
                                       int64_t num_layers, const ModulePtr& norm)
    : Module("TransformerEncoder", {{"num_layers", num_layers}}) {
  const auto layers = register_module("layers", ModuleList());
  for (int64_t i = size_setting(*this, "num_layers"); i > 0; --i) {
    layers->append(encoder_layer.clone());
  }
  if (norm) register_module("norm", norm);
}

Array TransformerEncoder::forward(const Array& src, const AttentionMasks& masks) const {
  Array x = src;
  for (const Member& layer : child("layers")->members()) x = run_block(*layer.module, x, masks);
  return find("norm") != nullptr ? child("norm")->forward(x) : x;
}

LayerKinds attention_kinds() {
  const Settings attention =
      MultiheadAttentionOptions().with({{"embed_dim", required}, {"num_heads", required}});
  return {
      {"MultiheadAttention", attention,
       [](const Module& self, const Array& x) { return attend_to_itself(self, x, {}); },
       build_attention, reset_attention},
      {"SelfAttention", merged(attention, {{"batch_first", true}, {"is_causal", false}}),
       [](const Module& self, const Array& x) {
         return attend_to_itself(self, x, {.is_causal = self.setting<bool>("is_causal")});
       },
       build_attention, reset_attention},
      {"TransformerEncoderLayer",
       TransformerOptions().with({{"d_model", required}, {"nhead", required}}),
       [](const Module& self, const Array& x) { return run_block(self, x, {}); }, build_block},
  };
}

}  // namespace weft::nn
