#include "weft/registry.h"

#include <map>
#include <mutex>

#include "core/format.h"
#include "registry/builtin.h"
#include "registry/definition.h"

namespace weft::registry {
namespace {

using OperationsByName = std::map<std::string, Operation, std::less<>>;

/// Never destroyed: it may hold functions of an interpreter that ends before the process does.
/// For a like reason, no operation is destroyed under the lock.
struct Catalogue {
  Catalogue() {
    for (const auto operations : {builtin_functions(), builtin_layers()}) {
      for (const Operation& operation : operations) {
        builtins.emplace(operation.path(), operation);
        builtins.emplace(operation.name(), operation);
        current.emplace(operation.name(), operation);
      }
    }
  }

  /// The name that a path stands for. Any other name stands for itself.
  std::string own_name(std::string_view name) const {
    const auto found = builtins.find(name);
    return found == builtins.end() ? std::string(name) : found->second.name();
  }

  OperationsByName builtins;  ///< By name and by path. It never changes.
  std::mutex mutex;
  OperationsByName current;
};

Catalogue& catalogue() {
  static auto* const instance = new Catalogue;
  return *instance;
}

std::optional<Operation> look_up(std::string_view name) {
  Catalogue& all = catalogue();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.current.find(all.own_name(name));
  return found == all.current.end() ? std::nullopt : std::optional(found->second);
}

[[noreturn]] void refuse_unknown(std::string_view name) {
  if (catalogue().builtins.contains(name)) {
    fail<ValueError>("The kernel '{}' was removed. The registry's restore brings it back.", name);
  }
  fail<ValueError>("There is no kernel named '{}'. {}The registry's names() lists them all.", name,
                   suggest(name, names()));
}

Operation named(std::string_view name, const Operation& operation) {
  if (name.empty()) fail<ValueError>("registry: the name is empty. Give the kernel a name.");
  return operation.labelled(catalogue().own_name(name), operation.origin());
}

enum class Expect : uint8_t { free, taken, either };

/// Stores `operation` under its name, unless that is not as expected.
bool store_if(Expect expected, Operation operation) {
  Catalogue& all = catalogue();
  const std::scoped_lock lock(all.mutex);
  const auto found = all.current.find(operation.name());
  const bool is_taken = found != all.current.end();
  if (expected == (is_taken ? Expect::free : Expect::taken)) return false;
  if (is_taken) {
    std::swap(found->second, operation);
  } else {
    all.current.emplace(operation.name(), operation);
  }
  return true;
}

}  // namespace

std::vector<std::string> names() {
  Catalogue& all = catalogue();
  const std::scoped_lock lock(all.mutex);
  std::vector<std::string> list;
  list.reserve(all.current.size());
  for (const auto& [name, operation] : all.current) list.push_back(name);
  return list;
}

bool contains(std::string_view name) { return look_up(name).has_value(); }

Operation get(std::string_view name) {
  if (std::optional<Operation> found = look_up(name)) return *std::move(found);
  refuse_unknown(name);
}

std::string describe(std::string_view name) {
  const Operation operation = get(name);
  return operation.name() + to_string(operation.signature());
}

Value call(std::string_view name, Values positional, NamedValues named,
           const std::optional<Device>& device) {
  return get(name)(std::move(positional), std::move(named), device);
}

void add(std::string_view name, const Operation& operation) {
  if (store_if(Expect::free, named(name, operation))) return;
  fail<ValueError>("registry: '{}' is taken. Choose another name, or use replace.", name);
}

void replace(std::string_view name, const Operation& operation) {
  if (!store_if(Expect::taken, named(name, operation))) refuse_unknown(name);
}

void remove(std::string_view name) {
  Catalogue& all = catalogue();
  std::unique_lock lock(all.mutex);
  const auto removed = all.current.extract(all.own_name(name));
  lock.unlock();
  if (!removed) refuse_unknown(name);
}

void restore(std::string_view name) { store_if(Expect::either, builtin(name)); }

Operation builtin(std::string_view name) {
  const OperationsByName& builtins = catalogue().builtins;
  if (const auto found = builtins.find(name); found != builtins.end()) return found->second;
  if (contains(name)) fail<ValueError>("registry: '{}' is not one of Weft's own kernels.", name);
  refuse_unknown(name);
}

}  // namespace weft::registry
