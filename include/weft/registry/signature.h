#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/registry/value.h"

namespace weft::registry {

/// What a value may be. A signature spells these None, bool, int, float, str, DType, Device, Key,
/// Array, list[int], list[float], list[Array], list and dict.
enum class Kind : uint8_t {
  none,
  boolean,
  integer,
  real,  ///< Any number, or a bool.
  text,
  dtype,   ///< Or its name.
  device,  ///< Or its name.
  key,
  array,
  integers,
  reals,
  arrays,
  list,  ///< Of anything, also of lists.
  dict,
};

struct Parameter {
  /// The last two are Python's `*args` and `**kwargs`, and arrive as a list and a dict.
  enum class Role : uint8_t { positional, keyword_only, more_positional, more_keywords };

  std::string name;
  /// It takes any of these, or with none anything.
  std::vector<Kind> kinds = {};
  /// One without a default must be given.
  std::optional<Value> default_value = {};
  Role role = Role::positional;
  /// The function may assign to it, as `relu` does with `inplace`. It is spelled `&name`.
  bool is_assigned = false;
};

struct Signature {
  /// Reads Python's notation: "(x: Array, k: int = 1, *, mode: str | None = None) -> Array". The
  /// parentheses and the kinds may be left out. "-> (values, indices)" is a list of named arrays.
  /// `Operand` is short for `Array | float`, and `Ints` for `int | list[int]`.
  static Signature parse(std::string_view text);

  /// A value for each parameter, in their order, with defaults filled in. Raises TypeError, naming
  /// `operation`, if an argument is missing, unknown, given twice or of another kind.
  Values bind(std::string_view operation, Values positional, NamedValues named = {}) const;

  std::vector<Parameter> parameters;
  /// It gives one of these, or with none anything.
  std::vector<Kind> result = {};
  /// The names of the arrays in a result that is a list of fixed length.
  std::vector<std::string> fields = {};
};

std::string_view to_string(Kind kind);
/// "int | None".
std::string to_string(const std::vector<Kind>& kinds);
std::string to_string(const Signature& signature);

}  // namespace weft::registry
