#include "text/jinja/expression_parser.h"

#include <algorithm>

#include "core/format.h"

namespace weft::text::jinja {
namespace {

using Kind = Node::Kind;
using Self = ExpressionParser;

constexpr int deepest_nesting = 48;
constexpr int tallest_tree = 256;

}  // namespace

const Lexeme& ExpressionParser::peek(size_t ahead) const {
  return lexemes_[std::min(next_ + ahead, lexemes_.size() - 1)];
}

std::string ExpressionParser::take() {
  std::string text = peek().text;
  ++next_;
  return text;
}

bool ExpressionParser::at(Words words, size_t ahead) const {
  const Lexeme& lexeme = peek(ahead);
  return (lexeme.kind == Lexeme::Kind::name || lexeme.kind == Lexeme::Kind::symbol) &&
         std::ranges::count(words, lexeme.text) > 0;
}

bool ExpressionParser::accept(std::string_view word) { return at({word}) && !take().empty(); }

void ExpressionParser::expect(std::string_view word) {
  if (!accept(word)) reject(weft::format("expected \"{}\", not {}", word, peek().text));
}

std::string ExpressionParser::expect_name() {
  if (peek().kind != Lexeme::Kind::name) reject("expected a name, not " + peek().text);
  return take();
}

void ExpressionParser::reject(std::string_view problem) const {
  fail<ValueError>("line {}: {}", peek().line, problem);
}

Node ExpressionParser::constant(Value value) const {
  return {.value = std::move(value), .line = peek().line};
}

void ExpressionParser::adopt(Node& parent, Node child) const {
  parent.height = std::max(parent.height, child.height + 1);
  if (parent.height > tallest_tree) reject("an expression is too long");
  parent.children.push_back(std::move(child));
}

Node ExpressionParser::nested(const std::function<Node()>& parse) {
  if (++depth_ > deepest_nesting) reject("it is nested too deeply");
  Node node = parse();
  --depth_;
  return node;
}

void ExpressionParser::list_until(std::string_view closer, const std::function<void()>& item) {
  while (!accept(closer)) {
    item();
    if (!at({closer})) expect(",");
  }
}

Node ExpressionParser::tuple_of(const std::function<Node()>& item) {
  Node first = item();
  if (!at({","})) return first;
  Node tuple = make(Kind::tuple, "", std::move(first));
  while (accept(",") && !at({")", "%}", "}}", "in"})) adopt(tuple, item());
  return tuple;
}

Node ExpressionParser::expression() {
  return nested([&] {
    Node value = disjunction();
    while (accept("if")) {
      Node condition = disjunction();
      Node other = accept("else") ? expression() : constant({});
      value = make(Kind::choice, "", std::move(condition), std::move(value), std::move(other));
    }
    return value;
  });
}

Node ExpressionParser::chain(Kind kind, Words operators, Node (Self::*operand)()) {
  Node left = (this->*operand)();
  while (at(operators)) {
    const std::string name = take();
    left = make(kind, name, std::move(left), (this->*operand)());
  }
  return left;
}

Node ExpressionParser::disjunction() { return chain(Kind::logical, {"or"}, &Self::conjunction); }
Node ExpressionParser::conjunction() { return chain(Kind::logical, {"and"}, &Self::negation); }

Node ExpressionParser::negation() {
  if (!accept("not")) return comparison();
  return make(Kind::negation, "", nested([&] { return negation(); }));
}

Node ExpressionParser::comparison() {
  const auto at_operator = [&] {
    return at({"==", "!=", "<", "<=", ">", ">=", "in"}) || (at({"not"}) && at({"in"}, 1));
  };
  Node left = sum();
  if (!at_operator()) return left;
  Node all = make(Kind::comparison, "", std::move(left));
  while (at_operator()) {
    const std::string name = accept("not") ? "not " + take() : take();
    adopt(all, make(Kind::keyword, name, sum()));
  }
  return all;
}

Node ExpressionParser::sum() { return chain(Kind::binary, {"+", "-"}, &Self::concatenation); }
Node ExpressionParser::concatenation() { return chain(Kind::binary, {"~"}, &Self::product); }
Node ExpressionParser::product() {
  return chain(Kind::binary, {"*", "/", "//", "%"}, &Self::power);
}
Node ExpressionParser::power() { return chain(Kind::binary, {"**"}, &Self::filtered_operand); }
Node ExpressionParser::filtered_operand() { return filtered(signed_operand()); }

Node ExpressionParser::signed_operand() {
  if (!at({"+", "-"})) return operand();
  const Value sign = int64_t{take() == "-" ? -1 : 1};
  return make(Kind::binary, "sign", constant(sign), nested([&] { return signed_operand(); }));
}

Node ExpressionParser::operand() {
  Node node = primary();
  while (true) {
    if (at({"("})) {
      node = with_arguments(make(Kind::call, "", std::move(node)));
    } else if (accept("[")) {
      node = subscript(std::move(node));
    } else if (!accept(".")) {
      return node;
    } else if (peek().kind == Lexeme::Kind::number) {
      node = make(Kind::subscript, "", std::move(node), number());
    } else {
      node = make(Kind::attribute, expect_name(), std::move(node));
    }
  }
}

Node ExpressionParser::primary() {
  if (peek().kind == Lexeme::Kind::number) return number();
  if (peek().kind == Lexeme::Kind::string) {
    std::string text;
    while (peek().kind == Lexeme::Kind::string) text += take();
    return constant(text);
  }
  if (accept("true") || accept("True")) return constant(true);
  if (accept("false") || accept("False")) return constant(false);
  if (accept("none") || accept("None")) return constant(Value::none());
  if (accept("(")) {
    Node inside = at({")"}) ? make(Kind::tuple, "") : tuple_of([&] { return expression(); });
    expect(")");
    return inside;
  }
  if (accept("[")) {
    Node list = make(Kind::list, "");
    list_until("]", [&] { adopt(list, expression()); });
    return list;
  }
  if (!accept("{")) return make(Kind::variable, expect_name());
  Node dict = make(Kind::dict, "");
  list_until("}", [&] {
    adopt(dict, expression());
    expect(":");
    adopt(dict, expression());
  });
  return dict;
}

Node ExpressionParser::number() {
  return constant(Value::from_json(io::Json::parse(take(), "a number in the chat template")));
}

Node ExpressionParser::subscript(Node object) {
  const auto bound = [&] { return at({":", "]"}) ? constant(Value::none()) : expression(); };
  Node node = make(Kind::subscript, "", std::move(object), bound());
  if (accept(":")) {
    node.kind = Kind::slice;
    adopt(node, bound());
    adopt(node, accept(":") ? bound() : constant(Value::none()));
  }
  expect("]");
  return node;
}

Node ExpressionParser::filtered(Node subject) {
  while (at({"|", "is"})) {
    subject = take() == "is"
                  ? test(std::move(subject))
                  : with_arguments(make(Kind::filter, expect_name(), std::move(subject)));
  }
  return subject;
}

Node ExpressionParser::test(Node subject) {
  const bool negated = accept("not");
  Node node = make(Kind::test, expect_name(), std::move(subject));
  const bool has_bare_argument =
      peek().kind == Lexeme::Kind::symbol ? at({"[", "{"}) : !at({"and", "or", "else"});
  if (has_bare_argument) {
    adopt(node, operand());
  } else {
    node = with_arguments(std::move(node));
  }
  return negated ? make(Kind::negation, "", std::move(node)) : node;
}

Node ExpressionParser::with_arguments(Node call) {
  if (!accept("(")) return call;
  list_until(")", [&] {
    if (accept("**")) return adopt(call, make(Kind::keyword, "**", expression()));
    if (!at({"="}, 1)) return adopt(call, expression());
    const std::string name = expect_name();
    expect("=");
    adopt(call, make(Kind::keyword, name, expression()));
  });
  return call;
}

}  // namespace weft::text::jinja
