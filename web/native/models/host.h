#pragma once

// What the models ask of JavaScript, and how they read what it passes. src/models/host.ts answers.

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "native/bridge.h"

namespace weft::web {

Value call_host(std::string_view name, const Values& arguments);

/// A member of a plain object; empty if it has none of that name.
const Value& field(const Value& object, std::string_view name);

/// The browser's JSON is a tree of values, so handing a part of it back converts nothing.
const Value& value_of(const io::Json& json);

struct Field {
  const char* name;
  Value value;
};
/// A plain object. It takes far less code than a list of pairs of strings and values.
Value record(std::initializer_list<Field> fields);

std::vector<std::string> strings_of(const Value& list);
std::vector<int32_t> ids_of(const Value& list);
Value id_list(const std::vector<int32_t>& ids);

}  // namespace weft::web
