#include "custom/shader/wgsl_syntax.h"

#include <algorithm>
#include <cstdint>

#include "core/format.h"
#include "core/utf8.h"

namespace weft::custom::shader {
namespace {

void require_utf8(std::string_view source) {
  const std::string_view valid =
      source.substr(0, std::min(valid_length(source), source.find('\0')));
  if (valid.size() == source.size()) return;
  fail_at({.line = 1 + static_cast<int>(std::ranges::count(valid, '\n'))},
          "this is not UTF-8 text. Save the WGSL as that.");
}

bool is_in_word(char letter) {
  const auto lower = static_cast<char>(letter | 0x20);
  return (lower >= 'a' && lower <= 'z') || (letter >= '0' && letter <= '9') || letter == '_' ||
         static_cast<uint8_t>(letter) >= 0x80;
}

/// These comments nest.
size_t block_comment_length(std::string_view text, int line) {
  int depth = 0;
  for (size_t at = 0; at + 1 < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair != "/*" && pair != "*/") continue;
    depth += pair == "/*" ? 1 : -1;
    ++at;
    if (depth == 0) return at + 1;
  }
  fail_at({.line = line}, "this comment is never closed.");
}

/// Of the spaces or the comment that `text` starts with.
size_t blank_length(std::string_view text, int line) {
  if (text.starts_with("/*")) return block_comment_length(text, line);
  const size_t end =
      text.starts_with("//") ? text.find_first_of("\n\r") : text.find_first_not_of(" \t\n\v\f\r");
  return std::min(end, text.size());
}

size_t token_length(std::string_view text) {
  if (!is_in_word(text[0])) return text.starts_with("<<") ? 2 : 1;
  return static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin());
}

bool starts_with(Tokens tokens, std::string_view text) {
  return !tokens.empty() && tokens[0].text == text;
}

Token take_token(Tokens& tokens) {
  const Token first = tokens[0];
  tokens = tokens.subspan(1);
  return first;
}

Tokens take_until(Tokens& tokens, std::string_view end) {
  const Tokens taken(tokens.begin(), std::ranges::find(tokens, end, &Token::text));
  tokens = tokens.subspan(taken.size());
  return taken;
}

/// The bracket that closes `opening`; empty if that is none.
std::string_view closer_of(std::string_view opening) {
  if (opening == "(") return ")";
  if (opening == "{") return "}";
  return opening == "<" ? ">" : "";
}

/// `before` is the last token that was read, for the error.
Token take_name(Tokens& tokens, const Token& before) {
  if (tokens.empty() || !is_in_word(tokens[0].text[0])) {
    fail_at(before, weft::format("a name must follow '{}'.", before.text));
  }
  return take_token(tokens);
}

std::vector<Attribute> take_attributes(Tokens& tokens) {
  std::vector<Attribute> attributes;
  while (starts_with(tokens, "@")) {
    const Token sign = take_token(tokens);
    Attribute& attribute = attributes.emplace_back(Attribute{take_name(tokens, sign).text});
    if (starts_with(tokens, "(")) attribute.arguments = split_at_commas(take_bracketed(tokens));
    if (tokens.empty()) fail_at(sign, "a declaration must follow this attribute.");
  }
  return attributes;
}

/// `rest` is what follows the name.
void read_type_and_value(Declaration& declaration, Tokens rest) {
  if (starts_with(rest, ":")) declaration.type = take_until(rest, "=").subspan(1);
  if (starts_with(rest, "=")) {
    declaration.value = rest.subspan(1);
  } else if (!rest.empty()) {
    fail_at(rest[0], weft::format("':' must follow '{}'.", declaration.name.text));
  }
}

void take_block(Declaration& declaration, const Token& keyword, Tokens& tokens) {
  declaration.name = take_name(tokens, keyword);
  if (keyword.text == "fn") {
    if (!starts_with(tokens, "(")) fail_at(keyword, "'(' must follow a function's name.");
    declaration.parameters = take_bracketed(tokens);
  }
  take_until(tokens, "{");
  if (tokens.empty()) fail_at(keyword, weft::format("'{}' has no body.", declaration.name.text));
  declaration.value = take_bracketed(tokens);
}

Tokens take_statement(const Token& keyword, Tokens& tokens) {
  const Tokens statement = take_until(tokens, ";");
  const bool runs_on = std::ranges::any_of(
      statement, [](const Token& token) { return token.text == "@" || token.text == "{"; });
  if (tokens.empty() || runs_on) fail_at(keyword, "this declaration lacks its ';'.");
  return statement;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace

void fail_at(const Token& token, std::string_view problem) {
  fail<ValueError>("line {}: {}", token.line, problem);
}

std::vector<Token> tokenize_wgsl(std::string_view source) {
  require_utf8(source);
  std::vector<Token> tokens;
  int line = 1;
  while (!source.empty()) {
    size_t length = blank_length(source, line);
    if (length == 0) {
      length = token_length(source);
      tokens.push_back({source.substr(0, length), line});
    }
    line += static_cast<int>(std::ranges::count(source.substr(0, length), '\n'));
    source.remove_prefix(length);
  }
  return tokens;
}

std::string_view text_of(Tokens tokens) {
  return {std::to_address(tokens.front().text.begin()), std::to_address(tokens.back().text.end())};
}

Tokens take_bracketed(Tokens& tokens) {
  const Token opening = tokens[0];
  int depth = 0;
  int parentheses = 0;  // Within them, < and > compare.
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at].text;
    if (opening.text == "<") parentheses += (text == "(" ? 1 : 0) - (text == ")" ? 1 : 0);
    if (parentheses != 0) continue;
    depth += (text == opening.text ? 1 : 0) - (text == closer_of(opening.text) ? 1 : 0);
    if (depth != 0) continue;
    const Tokens inside = tokens.subspan(1, at - 1);
    tokens = tokens.subspan(at + 1);
    return inside;
  }
  fail_at(opening, weft::format("this '{}' is never closed.", opening.text));
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> parts;
  while (!tokens.empty()) {
    const Tokens start = tokens;
    while (!tokens.empty() && !starts_with(tokens, ",")) {
      if (closer_of(tokens[0].text).empty()) {
        take_token(tokens);
      } else {
        take_bracketed(tokens);
      }
    }
    if (start.size() == tokens.size()) fail_at(start[0], "something is missing before this ','.");
    parts.push_back(start.first(start.size() - tokens.size()));
    if (!tokens.empty()) take_token(tokens);
  }
  return parts;
}

const Attribute* Declaration::find(std::string_view attribute) const {
  const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::vector<Declaration> parse_declarations(Tokens module) {
  std::vector<Declaration> declarations;
  while (!module.empty()) {
    Declaration declaration{.attributes = take_attributes(module)};
    const Token keyword = take_token(module);
    declaration.keyword = keyword.text;
    if (is_one_of(keyword.text, {"fn", "struct"})) {
      take_block(declaration, keyword, module);
    } else if (is_one_of(keyword.text, {"var", "const", "override", "alias"})) {
      Tokens rest = take_statement(keyword, module);
      if (starts_with(rest, "<")) declaration.options = split_at_commas(take_bracketed(rest));
      declaration.name = take_name(rest, keyword);
      read_type_and_value(declaration, rest);
    } else if (is_one_of(keyword.text, {"enable", "requires", "diagnostic", "const_assert"})) {
      take_statement(keyword, module);
    } else if (keyword.text != ";") {
      fail_at(keyword, weft::format("no WGSL declaration starts with '{}'.", keyword.text));
    }
    if (!declaration.name.text.empty()) declarations.push_back(std::move(declaration));
  }
  return declarations;
}

Declaration parse_member(Tokens member) {
  const Token first = member[0];
  Declaration declaration{.attributes = take_attributes(member)};
  declaration.name = take_name(member, first);
  read_type_and_value(declaration, member);
  return declaration;
}

}  // namespace weft::custom::shader
