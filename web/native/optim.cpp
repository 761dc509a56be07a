// Optimizers, schedules, clipping and training checkpoints, over flat lists. src/training has the
// names and the nests.

#include "weft/optim.h"

#include <algorithm>

#include "core/format.h"
#include "io/array_files.h"
#include "native/conversions.h"
#include "weft/random.h"

namespace weft::web {
namespace {

using optim::LossScaler;
using optim::Optimizer;

const Optimizer& optimizer_of(const Value& value) { return unwrap<Optimizer>(value); }
const LossScaler& scaler_of(const Value& value) { return unwrap<LossScaler>(value); }
double real_of(const Value& value) { return value.as<double>(); }
int64_t count_of(const Value& value) { return value.as<int64_t>(); }

optim::Schedule schedule_of(const Value& callback) {
  if (callback.empty()) return {};
  return [callback](const Array& step) { return call_js(callback, Values(1, step)).array(); };
}

/// Takes the schedule's name and its arguments.
optim::Schedule named_schedule(const Values& a) {
  const auto name = a[0].as<std::string>();
  if (name == "warmup") return optim::warmup(count_of(a[1]), schedule_of(a[2]), real_of(a[3]));
  if (name == "linear_decay") return optim::linear_decay(count_of(a[1]), real_of(a[2]));
  if (name == "cosine_decay") return optim::cosine_decay(count_of(a[1]), real_of(a[2]));
  if (name == "step_decay") return optim::step_decay(count_of(a[1]), real_of(a[2]));
  return optim::exponential_decay(real_of(a[1]));
}

/// Takes what `named_schedule` does, and the step. Without a step, it only checks the arguments.
Value schedule_factor(Values& a) {
  const optim::Schedule schedule = named_schedule(list_of(a[0]));
  return a[1].empty() ? Value() : schedule(a[1].array());
}

/// Each group is its variables, its learning rate and its weight decay.
std::vector<optim::Group> groups_of(const Value& list) {
  std::vector<optim::Group> groups;
  for (const Value& item : list_of(list)) {
    const Values& group = list_of(item);
    groups.push_back({variables_in(group[0]), group[1].as<std::optional<double>>(),
                      group[2].as<std::optional<double>>()});
  }
  return groups;
}

/// These two take the groups, and the options in the order of their structs.
Value make_sgd(Values& a) {
  return handle(std::make_shared<Optimizer>(
      optim::SGD(groups_of(a[0]), {real_of(a[1]), real_of(a[2]), real_of(a[3]), real_of(a[4]),
                                   a[5].as<bool>(), schedule_of(a[6])})));
}
Value make_adamw(Values& a) {
  const auto betas = a[2].as<std::vector<double>>();
  if (betas.size() != 2) fail<ValueError>("AdamW: betas has {} numbers. Give two.", betas.size());
  return handle(std::make_shared<Optimizer>(optim::AdamW(
      groups_of(a[0]),
      {real_of(a[1]), {betas[0], betas[1]}, real_of(a[3]), real_of(a[4]), schedule_of(a[5])})));
}

Value make_scaler(Values& a) {
  return handle(std::make_shared<LossScaler>(
      optim::LossScalerOptions{real_of(a[0]), real_of(a[1]), real_of(a[2]), count_of(a[3])},
      a[4].as<Device>()));
}

/// For each parameter of a module, by name: its place among the optimizer's, or -1.
Value places_in_module(Values& a) {
  const std::vector<Variable>& trained = optimizer_of(a[0]).parameters();
  NamedValues places;
  for (const auto& [name, variable] : unwrap<nn::Module>(a[1]).named_parameters()) {
    const auto found = std::ranges::find(trained, variable);
    places.emplace_back(name, found == trained.end() ? -1 : found - trained.begin());
  }
  return places;
}

void take_step(Values& a) { optimizer_of(a[0]).step(arrays_with_gaps(a[1])); }

/// These take the optimizer, whether the weight decay is meant, the group, and any new value.
Value get_rate(Values& a) {
  const Optimizer& optimizer = optimizer_of(a[0]);
  const auto group = a[2].as<int>();
  return a[1].as<bool>() ? optimizer.weight_decay(group) : optimizer.lr(group);
}
void set_rate(Values& a) {
  const auto set = a[1].as<bool>() ? &Optimizer::set_weight_decay : &Optimizer::set_lr;
  (optimizer_of(a[0]).*set)(real_of(a[3]), a[2].as<std::optional<int>>());
}

template <class Holder>
void load_state_of(Values& a) {
  unwrap<Holder>(a[0]).load_state_dict(named_arrays(a[1]));
}

Value clip_norm(Values& a) {
  const auto [gradients, norm] = optim::clip_grad_norm(a[0].arrays(), real_of(a[1]));
  return Values{gradients, norm};
}

/// Takes the model, the optimizers and the scaler.
optim::Training training_of(const Values& a) {
  optim::Training training{unwrap<nn::Module>(a[0])};
  for (const Value& each : list_of(a[1])) training.optimizers.push_back(optimizer_of(each));
  if (!a[2].empty()) training.scaler = scaler_of(a[2]);
  return training;
}

/// Then takes the metadata. Gives the file's header, and the arrays whose bytes follow it.
Value lay_out_checkpoint(Values& a) {
  Metadata metadata;
  for (const auto& [key, text] : dict_of(a[3])) metadata[key] = text.as<std::string>();
  const io::FileLayout layout = io::training_layout(training_of(a), metadata);
  Values arrays;
  for (const auto& [name, array] : layout.arrays) arrays.emplace_back(array);
  return Values{typed_array(std::as_bytes(std::span(layout.header)), u8), arrays};
}

class BytesFile final : public io::TensorFile {
 public:
  explicit BytesFile(std::span<const std::byte> bytes) : bytes_(bytes) {}

  std::string source() const override { return "the data"; }
  uint64_t size() const override { return bytes_.size(); }
  std::span<const std::byte> start(size_t count) override { return bytes_.first(count); }
  std::span<const std::byte> mapped(uint64_t offset, uint64_t count) const override {
    return bytes_.subspan(offset, count);
  }
  void release(uint64_t /*offset*/, uint64_t /*count*/) const override {}
  bool same_bytes(const io::StoredTensor& own, const io::StoredTensor& other) const override {
    return std::ranges::equal(own.bytes, other.bytes);
  }

 private:
  std::span<const std::byte> bytes_;
};

/// Then takes the file's bytes. Gives the metadata.
Value resume_from_bytes(Values& a) {
  const auto file = std::make_shared<BytesFile>(bytes_of(a[3]));
  const Metadata saved = io::resume_training(training_of(a), io::Checkpoint(file), file->source());
  return NamedValues(saved.begin(), saved.end());
}

Value get_random_state(Values& /*arguments*/) {
  const auto [seed, drawn] = random::get_state();
  return Values{Value(seed), Value(drawn)};
}
void set_random_state(Values& a) {
  random::set_state({static_cast<uint64_t>(count_of(a[0])), static_cast<uint64_t>(count_of(a[1]))});
}

const Natives optim_natives{
    {"optim.schedule", schedule_factor},
    {"optim.SGD", make_sgd},
    {"optim.AdamW", make_adamw},
    {"optim.places", places_in_module},
    {"optim.step", acting<take_step>},
    {"optim.step_count", [](Values& a) -> Value { return optimizer_of(a[0]).step_count(); }},
    {"optim.current_lr",
     [](Values& a) -> Value { return optimizer_of(a[0]).current_lr(a[1].as<int>()); }},
    {"optim.rate", get_rate},
    {"optim.set_rate", acting<set_rate>},
    {"optim.state_dict", [](Values& a) -> Value { return optimizer_of(a[0]).state_dict(); }},
    {"optim.load_state_dict", acting<load_state_of<Optimizer>>},

    {"optim.clip_norm", clip_norm},
    {"optim.clip_value",
     [](Values& a) -> Value { return optim::clip_grad_value(a[0].arrays(), real_of(a[1])); }},

    {"scaler.new", make_scaler},
    {"scaler.amplify", [](Values& a) -> Value { return scaler_of(a[0]).amplify(a[1].array()); }},
    {"scaler.unscale", [](Values& a) -> Value { return scaler_of(a[0]).unscale(a[1].array()); }},
    {"scaler.step",
     [](Values& a) -> Value {
       return scaler_of(a[0]).step(optimizer_of(a[1]), arrays_with_gaps(a[2]));
     }},
    {"scaler.scale", [](Values& a) -> Value { return scaler_of(a[0]).scale(); }},
    {"scaler.state_dict", [](Values& a) -> Value { return scaler_of(a[0]).state_dict(); }},
    {"scaler.load_state_dict", acting<load_state_of<LossScaler>>},

    {"checkpoint.layout", lay_out_checkpoint},
    {"checkpoint.resume", resume_from_bytes},
    {"random.state", get_random_state},
    {"random.set_state", acting<set_random_state>},
};

}  // namespace
}  // namespace weft::web
