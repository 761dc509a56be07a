#pragma once

// As much of WGSL's syntax as it takes to find a module's declarations. The bodies of functions
// are left to the device's compiler.

#include <span>
#include <string_view>
#include <vector>

namespace weft::custom::shader {

struct Token {
  std::string_view text;  ///< A part of the source.
  int line = 1;
};
using Tokens = std::span<const Token>;

/// Without comments. Throws ValueError unless `source` is UTF-8.
std::vector<Token> tokenize_wgsl(std::string_view source);

/// Throws a ValueError that gives the token's line.
[[noreturn]] void fail_at(const Token& token, std::string_view problem);

/// The part of the source that they span, which must not be empty.
std::string_view text_of(Tokens tokens);

/// Takes the bracket at the front of `tokens`, up to the one that closes it, and gives the inside.
Tokens take_bracketed(Tokens& tokens);
/// Cuts at the commas that are outside all brackets. A last comma is allowed.
std::vector<Tokens> split_at_commas(Tokens tokens);

struct Attribute {
  std::string_view name;
  std::vector<Tokens> arguments;
};

/// `@attributes keyword<options> name: type = value`, or a structure's member, which has no
/// keyword.
struct Declaration {
  const Attribute* find(std::string_view attribute) const;

  std::vector<Attribute> attributes;
  std::string_view keyword;
  std::vector<Tokens> options;
  Token name;
  Tokens type;
  Tokens parameters;
  Tokens value;  ///< Of a structure or a function, what is within its braces.
};

/// Those that have a name.
std::vector<Declaration> parse_declarations(Tokens module);
Declaration parse_member(Tokens member);

}  // namespace weft::custom::shader
