#pragma once

// The values of a template, which behave as Python's do. Every fault here is a ValueError.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "io/json.h"
#include "text/jinja/bounds.h"

namespace weft::text::jinja {

enum class Type : uint8_t {
  undefined,
  none,
  boolean,
  integer,
  real,
  string,
  list,
  tuple,
  dict,
  name_space,
  function
};

class Value;
struct Arguments;
using List = std::vector<Value>;
using Dict = std::vector<std::pair<Value, Value>>;
using Function = std::function<Value(const Arguments&)>;

/// Copies are cheap. Only a namespace can change, and nothing may hold one, so there are no cycles.
class Value {
 public:
  Value() = default;
  Value(bool truth) : type_(Type::boolean), number_(int64_t{truth ? 1 : 0}) {}
  Value(int64_t number) : type_(Type::integer), number_(number) {}
  Value(double number) : type_(Type::real), number_(number) {}
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List items, Type type = Type::list);
  Value(Dict entries, Type type = Type::dict);

  static Value none();
  /// `name` is what was looked for.
  static Value undefined(std::string name);
  static Value function(Function body);
  static Value from_json(const io::Json& json);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_integer() const { return is(Type::boolean) || is(Type::integer); }
  bool is_number() const { return is_integer() || is(Type::real); }
  bool is_list() const { return is(Type::list) || is(Type::tuple); }

  // Each of these throws for a value of another type.
  int64_t integer() const;
  double real() const;
  const std::string& string() const;
  const List& list() const;
  const Dict& dict() const;
  Value call(const Arguments& arguments) const;
  void set_attribute(const std::string& name, const Value& value) const;

  bool truth() const;
  /// What a loop visits: items, keys or characters.
  List items() const;
  int64_t length() const;
  /// About as many as it takes when it is printed.
  size_t bytes() const;

  bool operator==(const Value& other) const;
  bool operator<(const Value& other) const;

  /// Throws that it is not `wanted`, such as "a string".
  [[noreturn]] void reject(std::string_view wanted) const;

 private:
  struct Body;
  Value(Type type, Body body);

  Type type_ = Type::undefined;
  std::variant<int64_t, double> number_;
  std::shared_ptr<Body> body_;
};

const Value* find(const Dict& dict, const Value& key);
void assign(Dict& dict, const Value& key, const Value& value);

struct Arguments {
  /// The parameter at that position or of that name, else `fallback`.
  Value get(size_t position, std::string_view name, const Value& fallback = {}) const;

  /// Refuses any argument beyond these parameters.
  void allow(std::string_view callee, const std::vector<std::string_view>& parameters) const;

  List positional = {};
  Dict named = {};
};

}  // namespace weft::text::jinja
