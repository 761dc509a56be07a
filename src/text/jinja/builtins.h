#pragma once

// The filters, tests, methods and functions that chat templates use. Others are refused by name.

#include <optional>
#include <string_view>

#include "text/jinja/value.h"

namespace weft::text::jinja {

/// A row of a table of filters or methods.
struct Builtin {
  std::string_view name;
  /// Nothing when it checks its arguments itself.
  std::optional<std::vector<std::string_view>> parameters;
  Value (*body)(const Value& subject, const Arguments& arguments);

  Value operator()(const Value& subject, const Arguments& arguments) const {
    if (parameters) arguments.allow(name, *parameters);
    return body(subject, arguments);
  }
};
using Parameters = std::vector<std::string_view>;

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

/// A method of a string or a dict, bound to it.
std::optional<Value> find_method(const Value& object, std::string_view name);

/// `range`, `namespace`, `dict`, `raise_exception` and `strftime_now`.
Dict global_functions();

}  // namespace weft::text::jinja
