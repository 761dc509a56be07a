#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/value.h"

namespace weft::text::jinja {

/// A node of a template's tree. The comments give each kind's children.
struct Node {
  enum class Kind : uint8_t {
    // Expressions.
    constant,
    variable,
    list,        ///< items
    tuple,       ///< items
    dict,        ///< a key, its value, and so on
    attribute,   ///< object
    subscript,   ///< object, key
    slice,       ///< object, start, stop, step
    call,        ///< function, arguments
    filter,      ///< subject, arguments
    test,        ///< subject, arguments
    keyword,     ///< the value of a named argument or of "**", or a parameter's default
    negation,    ///< operand
    logical,     ///< left, right
    binary,      ///< left, right
    comparison,  ///< left, then for each further operand a keyword that names its operator
    choice,      ///< condition, value, other value
    capture,     ///< a block, whose output is the value
    // Statements.
    block,   ///< statements
    output,  ///< value
    branch,  ///< condition, block, else
    loop,    ///< target, items, condition, block, else
    set,     ///< target, value
    macro,   ///< a list of parameters, a capture
    jump,
  };

  Kind kind = Kind::constant;
  std::string name = {};  ///< Of the variable, attribute, filter, operator, macro or jump.
  std::vector<Node> children = {};
  Value value = {};
  int line = 0;
  int height = 0;
};

/// Throws ValueError, with the line, for what is not Jinja or is a part of it that Weft lacks.
Node parse(std::string_view source);

}  // namespace weft::text::jinja
