#include "core/format.h"
#include "text/jinja/expression_parser.h"

namespace weft::text::jinja {
namespace {

using Kind = Node::Kind;

class StatementParser : ExpressionParser {
 public:
  using ExpressionParser::ExpressionParser;

  /// Stops at the name of the first tag among `enders`; with none, at the end.
  Node block_until(Words enders) {
    return nested([&] {
      Node block = make(Kind::block, "");
      while (peek().kind != Lexeme::Kind::end) {
        if (at({"{%"}) && at(enders, 1)) {
          expect("{%");
          return block;
        }
        adopt(block, statement());
      }
      if (enders.size() > 0) reject(weft::format("\"{}\" is missing", *enders.begin()));
      return block;
    });
  }

 private:
  Node statement() {
    if (peek().kind == Lexeme::Kind::text) return make(Kind::output, "", constant(take()));
    const bool is_output = take() == "{{";
    Node node = is_output ? make(Kind::output, "", values()) : tag(expect_name());
    expect(is_output ? "}}" : "%}");
    return node;
  }

  Node tag(const std::string& name) {
    if (name == "if") return branch();
    if (name == "for") return loop();
    if (name == "set") return set();
    if (name == "macro") return macro();
    if (name == "generation") return make(Kind::output, "", capture("endgeneration"));
    if (name == "break" || name == "continue") return make(Kind::jump, name);
    reject(weft::format("the tag \"{}\" is out of place, or is one that Weft lacks", name));
  }

  /// What follows the tag that is being read.
  Node body_until(Words enders) {
    expect("%}");
    return block_until(enders);
  }

  /// The "else" part, if there is one, up to and with `ender`.
  Node otherwise(std::string_view ender) {
    Node block = accept("else") ? body_until({ender}) : make(Kind::block, "");
    expect(ender);
    return block;
  }

  Node capture(std::string_view ender) {
    Node node = make(Kind::capture, "", body_until({ender}));
    expect(ender);
    return node;
  }

  Node values() {
    return tuple_of([&] { return expression(); });
  }

  Node names() {
    return tuple_of([&] {
      if (!accept("(")) return make(Kind::variable, expect_name());
      Node inside = nested([&] { return names(); });
      expect(")");
      return inside;
    });
  }

  Node branch() {
    Node node = make(Kind::branch, "", disjunction());
    adopt(node, body_until({"endif", "elif", "else"}));
    adopt(node, accept("elif") ? nested([&] { return branch(); }) : otherwise("endif"));
    return node;
  }

  Node loop() {
    Node node = make(Kind::loop, "", names());
    expect("in");
    adopt(node, tuple_of([&] { return disjunction(); }));
    adopt(node, accept("if") ? expression() : constant(true));
    adopt(node, body_until({"endfor", "else"}));
    adopt(node, otherwise("endfor"));
    return node;
  }

  Node set() {
    Node target = names();
    if (accept(".")) target = make(Kind::attribute, expect_name(), std::move(target));
    return make(Kind::set, "", std::move(target), accept("=") ? values() : capture("endset"));
  }

  Node macro() {
    const std::string name = expect_name();
    Node parameters = make(Kind::list, "");
    expect("(");
    list_until(")", [&] {
      const std::string parameter = expect_name();
      adopt(parameters, make(Kind::keyword, parameter, accept("=") ? expression() : constant({})));
    });
    return make(Kind::macro, name, std::move(parameters), capture("endmacro"));
  }
};

}  // namespace

Node parse(std::string_view source) {
  constexpr size_t longest = size_t{1} << 20U;
  if (source.size() > longest)
    fail<ValueError>("line 1: it is longer than {}", format_bytes(longest));
  return StatementParser(source).block_until({});
}

}  // namespace weft::text::jinja
