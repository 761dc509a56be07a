#pragma once

#include <map>

#include "custom/shader/interface.h"
#include "custom/shader/wgsl_syntax.h"

namespace weft::custom::shader {

/// Works out the types and the integer constants of a WGSL module. An override has its default.
class WgslTypes {
 public:
  explicit WgslTypes(std::span<const Declaration> declarations);

  /// The structure that `type` names, if any. Aliases are followed, and `type` becomes what they
  /// stand for.
  const Declaration* resolve(Tokens& type) const;
  /// Of the declaration's type, by WGSL's rules. Throws ValueError.
  Layout layout_of(const Declaration& declaration) {
    return layout(declaration.type, declaration.name);
  }
  /// Nothing unless it is integer arithmetic, with a result that fits.
  std::optional<uint32_t> try_evaluate(Tokens expression);
  /// The same, but it throws ValueError.
  uint32_t evaluate(Tokens expression);

 private:
  using Integer = std::optional<int64_t>;

  Layout layout(Tokens type, const Token& owner);
  Layout declared_layout(const Declaration& declaration);
  Layout structure_layout(const Declaration& declaration);
  Layout builtin_layout(const Token& name, std::span<const Tokens> arguments);
  Layout component_layout(const Token& name, std::string_view suffix,
                          std::span<const Tokens> arguments);

  Integer whole_expression(Tokens tokens);
  Integer take_expression(Tokens& tokens, int least_precedence);
  Integer take_operand(Tokens& tokens);
  Integer call(std::string_view function, std::span<const Tokens> arguments);
  Integer constant(std::string_view name);

  std::map<std::string_view, const Declaration*> declarations_;
  std::map<std::string_view, Layout> layouts_;
  std::map<std::string_view, Integer> constants_;
  FieldCount fields_;
  int depth_ = 0;
};

}  // namespace weft::custom::shader
