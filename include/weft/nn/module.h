#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/array.h"
#include "weft/compile.h"
#include "weft/nn/setting.h"

namespace weft::nn {

class Module;
using ModulePtr = std::shared_ptr<Module>;

template <class T>
using Named = std::vector<std::pair<std::string, T>>;

/// Moves a module to where several may hold it. A pointer stays as it is.
template <std::derived_from<Module> T>
std::shared_ptr<T> share(T module) {
  return std::make_shared<T>(std::move(module));
}
template <std::derived_from<Module> T>
std::shared_ptr<T> share(std::shared_ptr<T> module) {
  return module;
}

/// The keys that a load passed over.
struct IncompatibleKeys {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

/// A named tree of parameters, buffers and other modules, as torch.nn.Module is. Derive from it,
/// register the members and override `forward`. A compiled function sees every later change.
///
/// A `path` is a member's name, or names joined by dots: "layers.0.weight". Threads may run one
/// module together, while none of them changes its members, settings or mode.
class Module {
 public:
  /// A transient buffer is left out of the state dict.
  enum class Role : uint8_t { parameter, buffer, transient_buffer, module };

  struct Member {
    std::string name;
    Role role;
    Variable variable;  ///< It holds no array for a module, or where a bias is left out.
    ModulePtr module;
  };

  explicit Module(std::string kind = "Module", Settings settings = {});
  Module(Module&&) noexcept = default;
  Module& operator=(Module&&) = delete;
  virtual ~Module() = default;

  /// Raises, unless it is overridden.
  virtual Array forward(const Array& x) const;
  Array operator()(const Array& x) const { return forward(x); }

  /// What the printed tree shows: "Linear", and by default the settings.
  virtual std::string kind() const { return kind_; }
  virtual std::string extra_repr() const;

  // Members. Registering a name again replaces its member. One variable in two places ties them.

  Variable register_parameter(const std::string& name, const Array& value);
  Variable register_parameter(const std::string& name, const Variable& variable);
  Variable register_buffer(const std::string& name, const Array& value, bool persistent = true);
  Variable register_buffer(const std::string& name, const Variable& variable,
                           bool persistent = true);
  template <class T>
  auto register_module(const std::string& name, T module) {
    auto shared = share(std::move(module));
    add_module(name, shared);
    return shared;
  }
  void remove(std::string_view name);

  /// This module's own, in the order in which they were registered.
  const std::vector<Member>& members() const;
  /// Null if there is none.
  const Member* find(std::string_view path) const;
  ModulePtr child(std::string_view path) const;
  /// A parameter or a buffer.
  Variable variable(std::string_view path) const;
  Array get(std::string_view path) const { return variable(path).get(); }
  /// A parameter keeps its shape: to change that, register another.
  void set(std::string_view path, const Array& value) const;

  // The tree. What is tied or shared is listed once, under its first name.

  Named<Variable> named_parameters(bool recurse = true, bool remove_duplicate = true) const;
  Named<Variable> named_buffers(bool recurse = true, bool remove_duplicate = true) const;
  Named<ModulePtr> named_children() const;
  /// The first is this module, named "".
  Named<Module*> named_modules(bool remove_duplicate = true);
  std::vector<Variable> parameters(bool recurse = true) const;
  std::vector<Variable> buffers(bool recurse = true) const;
  std::vector<ModulePtr> children() const;
  std::vector<Module*> modules();
  /// Calls `function` on each child's tree, and then on this module.
  Module& apply(const std::function<void(Module&)>& function);
  /// The elements of all parameters.
  int64_t parameter_count() const;

  // State

  /// The parameters and persistent buffers as they are now, under PyTorch's keys.
  Named<Array> state_dict() const;
  /// Gives each array the device and type of the one that it replaces. If a shape differs, or with
  /// `strict` a key is missing or unexpected, it raises ValueError and changes nothing. Tied
  /// parameters need only one of their keys.
  IncompatibleKeys load_state_dict(const Named<Array>& state, bool strict = true) const;
  /// The state dict as a safetensors file: see weft/safetensors.h.
  void save(const std::filesystem::path& path) const;
  IncompatibleKeys load(const std::filesystem::path& path, bool strict = true) const;

  /// Moves every parameter and buffer, or none. Only floats take `dtype`.
  Module& to(const std::optional<Device>& device, std::optional<DType> dtype = {});
  Module& to(DType dtype) { return to(std::nullopt, dtype); }

  bool training() const;
  /// This module alone; `train` sets the whole tree.
  void set_training(bool mode);
  Module& train(bool mode = true);
  Module& eval() { return train(false); }

  // Settings

  const Settings& settings() const;
  const Setting& setting(std::string_view name) const;
  /// `T` is a type of `Setting::as`. Raises TypeError if the setting is something else.
  template <class T>
  T setting(std::string_view name) const {
    std::optional<T> value = setting(name).as<T>();
    if (!value) reject_setting(name);
    return *std::move(value);
  }
  template <class T>
  std::optional<T> optional_setting(std::string_view name) const {
    return setting(name).empty() ? std::nullopt : std::optional(setting<T>(name));
  }
  void set_setting(std::string_view name, Setting value);

  /// Ties the trace in progress to this module, so that `mark_changed` has it traced again. The
  /// members and settings call both; a subclass may, for state of its own.
  void tie_to_trace() const;
  void mark_changed();

 private:
  struct Status;

  void add(Member member);
  void add_module(const std::string& name, ModulePtr module);
  [[noreturn]] void reject_setting(std::string_view name) const;

  std::string kind_;
  Settings settings_;
  std::vector<Member> members_;
  std::shared_ptr<Status> status_;
};

/// The tree, as PyTorch prints it.
std::string to_string(const Module& module);

/// Modules named "0", "1" and so on. Each argument is a module, or a pointer to one.
class ModuleList : public Module {
 public:
  template <class... Modules>
  explicit ModuleList(Modules... modules) : Module("ModuleList") {
    (append(std::move(modules)), ...);
  }

  template <class T>
  auto append(T module) {
    return register_module(std::to_string(size()), std::move(module));
  }
  size_t size() const { return members().size(); }
  /// A negative index counts from the end.
  Module& operator[](int64_t index) const;
};

/// Runs its modules in turn.
class Sequential : public ModuleList {
 public:
  using ModuleList::ModuleList;
  std::string kind() const override { return "Sequential"; }
  Array forward(const Array& x) const override;
};

/// Modules by name: add them with `register_module`.
class ModuleDict : public Module {
 public:
  ModuleDict() : Module("ModuleDict") {}
  size_t size() const { return members().size(); }
  Module& operator[](std::string_view name) const { return *child(name); }
};

}  // namespace weft::nn
