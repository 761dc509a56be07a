// What acts on a module and all that it holds.

#include <algorithm>
#include <map>

#include "core/format.h"
#include "nn/modules/store.h"
#include "ops/picking.h"
#include "weft/nn/module.h"
#include "weft/ops.h"

namespace weft::nn {
namespace {

using Role = Module::Role;

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
  return std::ranges::find(items, item) != items.end();
}

template <class T>
std::vector<T> without_names(const Named<T>& named) {
  std::vector<T> values;
  values.reserve(named.size());
  for (const auto& [name, value] : named) values.push_back(value);
  return values;
}

template <class T>
Named<T> without_duplicates(const Named<T>& named) {
  Named<T> firsts;
  for (const auto& item : named) {
    if (std::ranges::find(firsts, item.second, &std::pair<std::string, T>::second) ==
        firsts.end()) {
      firsts.push_back(item);
    }
  }
  return firsts;
}

/// In PyTorch's order: a module's own, role by role, and then its children's.
void collect(const Module& module, const std::string& prefix, const std::vector<Role>& roles,
             bool recurse, Named<Variable>& found) {
  for (const Role role : roles) {
    for (const Module::Member& member : module.members()) {
      if (member.role == role && member.variable.get().defined()) {
        found.emplace_back(prefix + member.name, member.variable);
      }
    }
  }
  for (const Module::Member& member : module.members()) {
    if (recurse && member.module) {
      collect(*member.module, prefix + member.name + ".", roles, recurse, found);
    }
  }
}

Named<Variable> variables(const Module& module, const std::vector<Role>& roles,
                          bool recurse = true) {
  Named<Variable> found;
  collect(module, "", roles, recurse, found);
  return found;
}

void add_fault(std::string& faults, std::string_view title, std::vector<std::string> keys) {
  constexpr size_t most_shown = 20;
  if (keys.empty()) return;
  if (const size_t count = keys.size(); count > most_shown) {
    keys.resize(most_shown);
    keys.push_back(weft::format("and {} more", count - most_shown));
  }
  faults += weft::format(" {}: {}.", title, join(keys));
}

std::string indented(const std::string& text) {
  std::string result = "  ";
  for (const char letter : text) result += letter == '\n' ? "\n  " : std::string(1, letter);
  return result;
}

}  // namespace

Named<Variable> Module::named_parameters(bool recurse, bool remove_duplicate) const {
  const Named<Variable> all = variables(*this, {Role::parameter}, recurse);
  return remove_duplicate ? without_duplicates(all) : all;
}

Named<Variable> Module::named_buffers(bool recurse, bool remove_duplicate) const {
  const Named<Variable> all = variables(*this, {Role::buffer, Role::transient_buffer}, recurse);
  return remove_duplicate ? without_duplicates(all) : all;
}

Named<ModulePtr> Module::named_children() const {
  Named<ModulePtr> all;
  for (const Member& member : members()) {
    if (member.module) all.emplace_back(member.name, member.module);
  }
  return without_duplicates(all);
}

Named<Module*> Module::named_modules(bool remove_duplicate) {
  Named<Module*> all{{"", this}};
  for (const Member& member : members()) {
    if (!member.module) continue;
    for (const auto& [path, module] : member.module->named_modules(remove_duplicate)) {
      all.emplace_back(path.empty() ? member.name : member.name + "." + path, module);
    }
  }
  return remove_duplicate ? without_duplicates(all) : all;
}

std::vector<Variable> Module::parameters(bool recurse) const {
  return without_names(named_parameters(recurse));
}
std::vector<Variable> Module::buffers(bool recurse) const {
  return without_names(named_buffers(recurse));
}
std::vector<ModulePtr> Module::children() const { return without_names(named_children()); }
std::vector<Module*> Module::modules() { return without_names(named_modules()); }

Module& Module::apply(const std::function<void(Module&)>& function) {
  for (const ModulePtr& module : children()) module->apply(function);
  function(*this);
  return *this;
}

Module& Module::train(bool mode) {
  return apply([mode](Module& module) { module.set_training(mode); });
}

int64_t Module::parameter_count() const {
  int64_t count = 0;
  for (const Variable& parameter : parameters()) count += parameter.get().size();
  return count;
}

Named<Array> Module::state_dict() const {
  Named<Array> state;
  for (const auto& [key, variable] : variables(*this, {Role::parameter, Role::buffer})) {
    state.emplace_back(key, variable.get());
  }
  return state;
}

IncompatibleKeys Module::load_state_dict(const Named<Array>& state, bool strict) const {
  const Named<Variable> places = variables(*this, {Role::parameter, Role::buffer});
  const std::map<std::string, Variable> by_key(places.begin(), places.end());
  IncompatibleKeys passed_over;
  std::vector<std::string> misshapen;
  std::vector<Variable> given;
  Assignments assignments;
  for (const auto& [key, value] : state) {
    const auto place = by_key.find(key);
    if (place == by_key.end()) {
      passed_over.unexpected_keys.push_back(key);
      continue;
    }
    given.push_back(place->second);
    assignments.emplace_back(place->second, value);
    if (const Shape shape = place->second.get().shape(); value.shape() != shape) {
      misshapen.push_back(weft::format("{} is {} and must be {}", key, value.shape(), shape));
    }
  }
  for (const auto& [key, variable] : places) {
    // Checkpoints older than the counter lack it, and PyTorch loads them.
    if (!contains(given, variable) && !key.ends_with("num_batches_tracked")) {
      passed_over.missing_keys.push_back(key);
    }
  }

  std::string faults;
  if (strict) add_fault(faults, "Missing keys", passed_over.missing_keys);
  if (strict) add_fault(faults, "Unexpected keys", passed_over.unexpected_keys);
  add_fault(faults, "Shapes that mismatch", misshapen);
  if (!faults.empty()) {
    fail<ValueError>("load_state_dict: the state does not fit {}, so nothing was loaded.{}", kind(),
                     faults);
  }
  for (auto& [variable, value] : assignments) {
    const Array old = variable.get();
    value = ops::unshared("load_state_dict", astype(value, old.dtype(), old.device()));
  }
  store(assignments);
  return passed_over;
}

Module& Module::to(const std::optional<Device>& device, std::optional<DType> dtype) {
  if (dtype && !is_floating(*dtype)) {
    fail<TypeError>("{}.to: {} is not a floating type. Use f16, bf16, f32 or f64.", kind(), *dtype);
  }
  Assignments assignments;
  for (const auto& [name, variable] : without_duplicates(
           variables(*this, {Role::parameter, Role::buffer, Role::transient_buffer}))) {
    const Array old = variable.get();
    const DType type = is_floating(old.dtype()) ? dtype.value_or(old.dtype()) : old.dtype();
    assignments.emplace_back(variable, astype(old, type, device.value_or(old.device())));
  }
  store(assignments);
  return *this;
}

std::string to_string(const Module& module) {
  std::vector<std::string> lines;
  for (const Module::Member& member : module.members()) {
    if (member.module) lines.push_back("(" + member.name + "): " + to_string(*member.module));
  }
  const std::string extra = module.extra_repr();
  if (lines.empty()) return module.kind() + "(" + extra + ")";
  if (!extra.empty()) lines.insert(lines.begin(), extra);
  return module.kind() + "(\n" + indented(join(lines, "\n")) + "\n)";
}

}  // namespace weft::nn
