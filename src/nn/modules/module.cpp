// A module's own members, settings and mode.

#include "weft/nn/module.h"

#include <algorithm>
#include <atomic>

#include "core/format.h"
#include "nn/modules/store.h"
#include "weft/ops.h"

namespace weft::nn {

/// What traces depend on. They may outlive the module.
struct Module::Status {
  std::atomic<bool> training = true;
  std::atomic<uint64_t> revision = 0;
};

namespace {

Variable holding(const Array& value) {
  Variable variable;
  store(variable, value);
  return variable;
}

std::string names_of(const std::vector<Module::Member>& members) {
  std::vector<std::string> names;
  names.reserve(members.size());
  for (const Module::Member& member : members) names.push_back(member.name);
  return names.empty() ? "none" : join(names);
}

}  // namespace

void store(const Assignments& assignments) {
  std::vector<Array> values;
  for (const auto& [variable, value] : assignments) {
    if (value.defined()) values.push_back(value);
  }
  // One at a time where devices differ, as in a model that is split between two.
  while (!is_tracing() && !values.empty()) {
    const Device device = values.back().device();
    const auto batch =
        std::ranges::partition(values, [&](const Array& x) { return x.device() != device; });
    eval({batch.begin(), batch.end()});
    values.erase(batch.begin(), batch.end());
  }
  for (const auto& [variable, value] : assignments) variable.set(value);
}

Module::Module(std::string kind, Settings settings)
    : kind_(std::move(kind)), settings_(std::move(settings)), status_(std::make_shared<Status>()) {}

Array Module::forward(const Array& /*x*/) const {
  fail<TypeError>("{} has no forward. Override it, or call the modules that it holds.", kind());
}

std::string Module::extra_repr() const { return to_string(settings_); }

void Module::tie_to_trace() const {
  if (!is_tracing()) return;
  trace_while([status = status_, revision = status_->revision.load()] {
    return status->revision == revision;
  });
}

void Module::mark_changed() { ++status_->revision; }

bool Module::training() const {
  const bool mode = status_->training;
  if (is_tracing()) trace_while([status = status_, mode] { return status->training == mode; });
  return mode;
}

void Module::set_training(bool mode) { status_->training = mode; }

void Module::add(Member member) {
  if (member.name.empty() || member.name.find('.') != std::string::npos) {
    fail<ValueError>("{}: \"{}\" cannot name a member. Give a name with no dot.", kind(),
                     member.name);
  }
  const auto old = std::ranges::find(members_, member.name, &Member::name);
  if (old == members_.end()) {
    members_.push_back(std::move(member));
  } else if (old->role != member.role || old->module != member.module ||
             old->variable != member.variable) {
    *old = std::move(member);
  } else {
    return;
  }
  mark_changed();
}

Variable Module::register_parameter(const std::string& name, const Array& value) {
  return register_parameter(name, holding(value));
}

Variable Module::register_parameter(const std::string& name, const Variable& variable) {
  add({name, Role::parameter, variable, nullptr});
  return variable;
}

Variable Module::register_buffer(const std::string& name, const Array& value, bool persistent) {
  return register_buffer(name, holding(value), persistent);
}

Variable Module::register_buffer(const std::string& name, const Variable& variable,
                                 bool persistent) {
  add({name, persistent ? Role::buffer : Role::transient_buffer, variable, nullptr});
  return variable;
}

void Module::add_module(const std::string& name, ModulePtr module) {
  if (module == nullptr) fail<ValueError>("{}: the module for \"{}\" is null.", kind(), name);
  const std::vector<Module*> tree = module->modules();
  if (std::ranges::find(tree, this) != tree.end()) {
    fail<ValueError>("{}: with \"{}\", the module would contain itself.", kind(), name);
  }
  add({name, Role::module, Variable(), std::move(module)});
}

void Module::remove(std::string_view name) {
  if (std::erase_if(members_, [&](const Member& member) { return member.name == name; }) == 0) {
    fail<ValueError>("{} has no member \"{}\". It has: {}.", kind(), name, names_of(members_));
  }
  mark_changed();
}

const std::vector<Module::Member>& Module::members() const {
  tie_to_trace();
  return members_;
}

const Module::Member* Module::find(std::string_view path) const {
  const size_t dot = path.find('.');
  const auto member = std::ranges::find(members(), path.substr(0, dot), &Member::name);
  if (member == members_.end()) return nullptr;
  if (dot == std::string_view::npos) return &*member;
  return member->module ? member->module->find(path.substr(dot + 1)) : nullptr;
}

ModulePtr Module::child(std::string_view path) const {
  const Member* member = find(path);
  if (member == nullptr || member->role != Role::module) {
    fail<ValueError>("{} has no module \"{}\". It has: {}.", kind(), path, names_of(members_));
  }
  return member->module;
}

Variable Module::variable(std::string_view path) const {
  const Member* member = find(path);
  if (member == nullptr || member->role == Role::module) {
    fail<ValueError>("{} has no parameter or buffer \"{}\". It has: {}.", kind(), path,
                     names_of(members_));
  }
  return member->variable;
}

void Module::set(std::string_view path, const Array& value) const {
  const Variable place = variable(path);
  const Array old = place.get();
  if (find(path)->role != Role::parameter || !old.defined()) return store(place, value);
  if (value.shape() != old.shape()) {
    fail<ValueError>(
        "{}: {} has shape {}, and cannot take an array of shape {}. To change its shape, give it "
        "a new parameter.",
        kind(), path, old.shape(), value.shape());
  }
  const bool needs_floats = is_floating(old.dtype()) && !is_floating(value.dtype());
  store(place, needs_floats ? astype(value, old.dtype()) : value);
}

const Settings& Module::settings() const {
  tie_to_trace();
  return settings_;
}

const Setting& Module::setting(std::string_view name) const {
  for (const auto& [known, value] : settings()) {
    if (known == name) return value;
  }
  fail<ValueError>("{} has no setting \"{}\". It has: {}.", kind(), name,
                   settings_.empty() ? "none" : to_string(settings_));
}

void Module::set_setting(std::string_view name, Setting value) {
  if (setting(name) == value) return;
  std::ranges::find(settings_, name, &Settings::value_type::first)->second = std::move(value);
  mark_changed();
}

void Module::reject_setting(std::string_view name) const {
  fail<TypeError>("{}: {} cannot be {}.", kind(), name, to_string(setting(name)));
}

Module& ModuleList::operator[](int64_t index) const {
  const auto count = static_cast<int64_t>(size());
  if (index < -count || index >= count) {
    fail<IndexError>("{}: index {} is out of range for {} modules.", kind(), index, count);
  }
  return *child(members()[index < 0 ? index + count : index].name);
}

Array Sequential::forward(const Array& x) const {
  Array result = x;
  for (const Member& member : members()) {
    if (member.module) result = member.module->forward(result);
  }
  return result;
}

}  // namespace weft::nn
