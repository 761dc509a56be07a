#include "weft/registry/operation.h"

#include "core/format.h"
#include "registry/definition.h"
#include "weft/nn/module.h"

namespace weft::registry {
namespace {

template <class Kind>
[[noreturn]] void rethrow_at(std::string_view place, const Kind& error) {
  const std::string start = std::string(place) + ": ";
  const std::string_view message = error.what();
  throw Kind(message.starts_with(start) ? error.what() : start + error.what());
}

}  // namespace

void naming_errors(std::string_view place, const std::function<void()>& work) {
  try {
    work();
  } catch (const AxisError& error) {
    rethrow_at(place, error);
  } catch (const OverflowError& error) {
    rethrow_at(place, error);
  } catch (const ValueError& error) {
    rethrow_at(place, error);
  } catch (const TypeError& error) {
    rethrow_at(place, error);
  } catch (const IndexError& error) {
    rethrow_at(place, error);
  }
}

Operation::Operation(Definition definition)
    : definition_(std::make_shared<const Definition>(std::move(definition))) {
  if (!definition_->body) fail<ValueError>("Operation: the function is empty. Give one to call.");
}

Operation::Operation(Signature signature, Body body)
    : Operation(Definition{.signature = std::move(signature), .body = std::move(body)}) {}

Signature Operation::signature_for(std::optional<std::string_view> text, size_t parameters) {
  if (!text) {
    Signature signature;
    for (size_t i = 1; i <= parameters; ++i) {
      signature.parameters.push_back(
          {parameters == 1 ? "x" : weft::format("x{}", i), {Kind::array}});
    }
    return signature;
  }
  Signature signature = Signature::parse(*text);
  if (signature.parameters.size() != parameters) {
    fail<ValueError>("Operation: the function has {} parameters, and the signature \"{}\" has {}.",
                     parameters, *text, signature.parameters.size());
  }
  return signature;
}

Operation Operation::of_module(std::shared_ptr<nn::Module> module) {
  if (!module) fail<ValueError>("Operation: the module is null. Give one to call.");
  return {"input: Array -> Array",
          [module = std::move(module)](const Array& x) { return module->forward(x); }};
}

Operation Operation::labelled(std::string name, Object origin) const {
  Definition definition = *definition_;
  definition.name = std::move(name);
  definition.origin = std::move(origin);
  return Operation(std::move(definition));
}

const Object& Operation::origin() const { return definition_->origin; }
const std::string& Operation::name() const { return definition_->name; }
const std::string& Operation::path() const { return definition_->path; }
const Signature& Operation::signature() const { return definition_->signature; }

Value Operation::run(Values& arguments) const {
  if (arguments.size() != signature().parameters.size()) {
    fail<TypeError>("{}: run needs a value for each of its {} parameters, and was given {}.",
                    name(), signature().parameters.size(), arguments.size());
  }
  Value result;
  naming_errors(name(), [&] { result = definition_->body(arguments); });
  return result;
}

Value Operation::operator()(Values positional, NamedValues named,
                            const std::optional<Device>& device) const {
  Values arguments = signature().bind(name(), std::move(positional), std::move(named));
  if (device) naming_errors(name(), [&] { place(signature(), arguments, *device); });
  return run_without_assigning(*this, std::move(arguments));
}

void place(const Signature& signature, Values& arguments, const Device& device) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.name == "device" && arguments[i].empty() && accepts(parameter, Kind::device)) {
      arguments[i] = device;
    }
    arguments[i] = map_leaves(arguments[i], [&](const Value& leaf) {
      return leaf.get_if<Array>() ? Value(leaf.array().to(device)) : leaf;
    });
  }
}

Value run_without_assigning(const Operation& operation, Values arguments) {
  const Values given = arguments;
  Value result = operation.run(arguments);
  for (size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = operation.signature().parameters[i];
    if (!parameter.is_assigned || given[i].as<Array>().is(arguments[i].as<Array>())) continue;
    fail<ValueError>(
        "{}: with these arguments it assigns to {}, which a call by name would lose. Call the "
        "function itself.",
        operation.name(), parameter.name);
  }
  return result;
}

}  // namespace weft::registry
