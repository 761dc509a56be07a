#pragma once

#include <initializer_list>

#include "text/jinja/lexer.h"
#include "text/jinja/syntax.h"

namespace weft::text::jinja {

/// A place in a template's lexemes, and the grammar of expressions.
class ExpressionParser {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit ExpressionParser(std::string_view source) : lexemes_(scan(source)) {}

  const Lexeme& peek(size_t ahead = 0) const;
  std::string take();
  /// Whether one of these names or symbols is there.
  bool at(Words words, size_t ahead = 0) const;
  bool accept(std::string_view word);
  void expect(std::string_view word);
  std::string expect_name();
  [[noreturn]] void reject(std::string_view problem) const;

  template <class... Children>
  Node make(Node::Kind kind, std::string name, Children... children) const {
    Node node{.kind = kind, .name = std::move(name), .line = peek().line};
    (adopt(node, std::move(children)), ...);
    return node;
  }
  Node constant(Value value) const;
  void adopt(Node& parent, Node child) const;

  /// Runs `parse` one level deeper, within a bound that keeps the stack small.
  Node nested(const std::function<Node()>& parse);

  /// Calls `item` for each of a list that commas part and `closer` ends.
  void list_until(std::string_view closer, const std::function<void()>& item);

  /// One item, or a tuple of several.
  Node tuple_of(const std::function<Node()>& item);

  Node expression();
  /// An expression that leaves an "if" to its statement.
  Node disjunction();
  /// Any filters and tests that follow `subject`.
  Node filtered(Node subject);

 private:
  Node chain(Node::Kind kind, Words operators, Node (ExpressionParser::*operand)());
  Node conjunction();
  Node negation();
  Node comparison();
  Node sum();
  Node concatenation();
  Node product();
  Node power();
  Node filtered_operand();
  Node signed_operand();
  Node operand();
  Node primary();
  Node number();
  Node subscript(Node object);
  Node test(Node subject);
  Node with_arguments(Node call);

  std::vector<Lexeme> lexemes_;
  size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace weft::text::jinja
