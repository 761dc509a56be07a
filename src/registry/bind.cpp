// Matching a call's arguments to a signature.

#include <algorithm>

#include "core/format.h"
#include "registry/definition.h"

namespace weft::registry {
namespace {

bool is_kind(const Value& value, Kind kind);

bool is_list_of(const Value& value, Kind kind) {
  const auto* list = value.get_if<Values>();
  return list != nullptr &&
         std::ranges::all_of(*list, [kind](const Value& item) { return is_kind(item, kind); });
}

bool is_kind(const Value& value, Kind kind) {
  switch (kind) {
    case Kind::none: return value.empty();
    case Kind::boolean: return value.get_if<bool>() != nullptr;
    case Kind::integer: return value.get_if<int64_t>() != nullptr;
    case Kind::real:
      return value.get_if<double>() || value.get_if<int64_t>() || value.get_if<bool>();
    case Kind::text: return value.get_if<std::string>() != nullptr;
    case Kind::dtype: return value.get_if<DType>() || value.get_if<std::string>();
    case Kind::device: return value.get_if<Device>() || value.get_if<std::string>();
    case Kind::key: return value.get_if<random::Key>() != nullptr;
    case Kind::array: return value.get_if<Array>() || value.get_if<Ref>();
    case Kind::integers: return is_list_of(value, Kind::integer);
    case Kind::reals: return is_list_of(value, Kind::real);
    case Kind::arrays: return is_list_of(value, Kind::array) || value.get_if<Ref>();
    case Kind::list: return value.get_if<Values>() != nullptr;
    case Kind::dict: return value.get_if<NamedValues>() != nullptr;
  }
  return false;
}

void conform_one(std::string_view operation, const Parameter& parameter, Value& value) {
  if (parameter.kinds.empty()) return;
  if (std::ranges::none_of(parameter.kinds, [&](Kind kind) { return is_kind(value, kind); })) {
    fail<TypeError>("{}: {} is {}, and must be {}.", operation, parameter.name, to_string(value),
                    to_string(parameter.kinds));
  }
  if (value.get_if<std::string>() == nullptr || accepts(parameter, Kind::text)) return;
  naming_errors(operation, [&] {
    value = accepts(parameter, Kind::dtype) ? Value(value.as<DType>()) : Value(value.as<Device>());
  });
}

/// The arguments of one call, which parameters take in turn.
class ArgumentPool {
 public:
  ArgumentPool(Values positional, NamedValues named)
      : positional_(std::move(positional)), named_(std::move(named)) {}

  /// Nothing if the parameter was not given.
  std::optional<Value> take(const Parameter& parameter) {
    using enum Parameter::Role;
    if (parameter.role == more_keywords) return std::exchange(named_, {});
    if (parameter.role == more_positional) {
      const auto first = static_cast<ptrdiff_t>(std::exchange(taken_, positional_.size()));
      return Values(positional_.begin() + first, positional_.end());
    }
    if (parameter.role == positional && taken_ < positional_.size()) return positional_[taken_++];
    const auto found = std::ranges::find(named_, parameter.name, &NamedValues::value_type::first);
    if (found == named_.end()) return std::nullopt;
    Value value = std::move(found->second);
    named_.erase(found);
    return value;
  }

  /// What is wrong with the arguments that are left over, if there are any.
  std::string surplus(const Signature& signature) const {
    if (taken_ < positional_.size()) {
      return weft::format("it takes {} by position, and was given {}. ", taken_,
                          positional_.size());
    }
    if (named_.empty()) return {};
    const std::string& name = named_.front().first;
    std::vector<std::string> names;
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.role != Parameter::Role::more_positional) names.push_back(parameter.name);
    }
    if (std::ranges::count(names, name) > 0) return name + " is given twice. ";
    return weft::format("it has no parameter '{}'. {}", name, suggest(name, names));
  }

 private:
  Values positional_;
  NamedValues named_;
  size_t taken_ = 0;
};

}  // namespace

bool accepts(const Parameter& parameter, Kind kind) {
  return parameter.kinds.empty() || std::ranges::count(parameter.kinds, kind) > 0;
}

void conform(std::string_view operation, const Parameter& parameter, Value& value) {
  if (parameter.role == Parameter::Role::more_keywords) return;
  if (parameter.role != Parameter::Role::more_positional) {
    return conform_one(operation, parameter, value);
  }
  Values items = std::get<Values>(value.variant());
  for (Value& item : items) conform_one(operation, parameter, item);
  value = std::move(items);
}

Values Signature::bind(std::string_view operation, Values positional, NamedValues named) const {
  ArgumentPool pool(std::move(positional), std::move(named));
  Values arguments;
  std::string missing;
  for (const Parameter& parameter : parameters) {
    std::optional<Value> given = pool.take(parameter);
    if (!given) given = parameter.default_value;
    if (!given && missing.empty()) missing = parameter.name + " is missing. ";
    arguments.push_back(std::move(given).value_or(Value()));
  }
  // A misspelt name explains a missing one.
  const std::string surplus = pool.surplus(*this);
  if (const std::string& fault = surplus.empty() ? missing : surplus; !fault.empty()) {
    fail<TypeError>("{0}: {1}Call it as {0}{2}.", operation, fault, to_string(*this));
  }
  for (size_t i = 0; i < parameters.size(); ++i) conform(operation, parameters[i], arguments[i]);
  return arguments;
}

}  // namespace weft::registry
