#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace weft::text::jinja {

/// `name` is an operator, such as "+", "<=" or "in", or "sign" for a number times 1 or -1.
Value apply_operator(std::string_view name, const Value& left, const Value& right);

/// `object.name`: a method, or else an item.
Value attribute(const Value& object, const std::string& name);

/// `object[key]`; undefined when there is no such item.
Value subscript(const Value& object, const Value& key);

/// `object[start:stop:step]`, with none for a bound that is left out.
Value slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace weft::text::jinja
