#include "custom/shader/wgsl_types.h"

#include <algorithm>
#include <charconv>

#include "core/format.h"
#include "core/rounding.h"

namespace weft::custom::shader {
namespace {

/// Counts one level of nesting while it lives, so that a cycle ends in an error.
class Nesting {
 public:
  Nesting(int& depth, const Token& at) : depth_(depth) {
    constexpr int max_depth = 64;
    if (depth == max_depth) fail_at(at, "this refers to itself, or is nested too deeply.");
    ++depth;
  }
  ~Nesting() { --depth_; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

 private:
  int& depth_;
};

std::optional<DType> wgsl_scalar(std::string_view name) {
  if (name == "f32") return f32;
  if (name == "f16") return f16;
  if (name == "f64") return f64;
  if (name == "i32") return i32;
  if (name == "u32" || name == "bool") return u32;
  if (name == "i64" || name == "u64") return i64;
  return std::nullopt;
}

/// 0 unless the letter is 2, 3 or 4.
uint64_t vector_length(std::string_view name, size_t at) {
  return at < name.size() && name[at] >= '2' && name[at] <= '4' ? name[at] - '0' : 0;
}

Layout vector_of(const Layout& component, uint64_t length) {
  Layout vector = component.repeated(length, component.bytes);
  vector.alignment = component.alignment * (length == 2 ? 2 : 4);
  return vector;
}

Layout array_of(const Layout& element, std::optional<uint64_t> count) {
  return element.repeated(count, round_up(element.bytes, element.alignment));
}

std::optional<int64_t> integer_literal(std::string_view text) {
  if (text.ends_with('u') || text.ends_with('i')) text.remove_suffix(1);
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(is_hex ? 2 : 0);
  uint32_t value = 0;
  const char* const end = std::to_address(text.end());
  const auto [stop, error] =
      std::from_chars(std::to_address(text.begin()), end, value, is_hex ? 16 : 10);
  return error == std::errc() && stop == end ? std::optional<int64_t>(value) : std::nullopt;
}

/// 0 for what is no operator.
int precedence_of(std::string_view sign) {
  if (sign == "*" || sign == "/" || sign == "%") return 3;
  if (sign == "+" || sign == "-") return 2;
  return sign == "<<" || sign == ">" ? 1 : 0;
}

std::optional<int64_t> apply_operator(char sign, int64_t a, int64_t b) {
  if (std::max(std::abs(a), std::abs(b)) > INT32_MAX) return std::nullopt;
  if (sign == '+') return a + b;
  if (sign == '-') return a - b;
  if (sign == '*') return a * b;
  if (sign == '/' && b != 0) return a / b;
  if (sign == '%' && b != 0) return a % b;
  if (sign == '<' && b >= 0 && b < 32) return a << b;
  if (sign == '>' && b >= 0 && b < 32) return a >> b;
  return std::nullopt;
}

}  // namespace

WgslTypes::WgslTypes(std::span<const Declaration> declarations) {
  for (const Declaration& declaration : declarations) {
    declarations_.emplace(declaration.name.text, &declaration);
  }
}

const Declaration* WgslTypes::resolve(Tokens& type) const {
  // The count ends a cycle.
  for (size_t step = 0; step < declarations_.size() && !type.empty(); ++step) {
    const auto found = declarations_.find(type[0].text);
    if (found == declarations_.end()) break;
    if (found->second->keyword == "struct") return found->second;
    type = found->second->value;
  }
  return nullptr;
}

Layout WgslTypes::layout(Tokens type, const Token& owner) {
  if (type.empty()) fail_at(owner, weft::format("'{}' needs a type.", owner.text));
  const Token name = type[0];
  const Nesting nesting(depth_, name);
  type = type.subspan(1);
  std::vector<Tokens> arguments;
  if (!type.empty() && type[0].text == "<") arguments = split_at_commas(take_bracketed(type));
  if (!type.empty()) fail_at(type[0], weft::format("'{}' cannot follow a type.", type[0].text));
  const auto declared = declarations_.find(name.text);
  Layout found = declared != declarations_.end() ? declared_layout(*declared->second)
                                                 : builtin_layout(name, arguments);
  fields_.add(found);
  return found;
}

Layout WgslTypes::declared_layout(const Declaration& declaration) {
  const Token& name = declaration.name;
  if (const auto known = layouts_.find(name.text); known != layouts_.end()) return known->second;
  if (declaration.keyword != "struct" && declaration.keyword != "alias") {
    fail_at(name, weft::format("'{}' is used as a type, and is none.", name.text));
  }
  const bool is_alias = declaration.keyword == "alias";
  return layouts_[name.text] =
             is_alias ? layout(declaration.value, name) : structure_layout(declaration);
}

Layout WgslTypes::structure_layout(const Declaration& declaration) {
  Layout structure;
  for (const Tokens tokens : split_at_commas(declaration.value)) {
    const Declaration member = parse_member(tokens);
    Layout part = layout_of(member);
    for (const Attribute& attribute : member.attributes) {
      if (attribute.arguments.empty()) continue;
      if (attribute.name == "size") part.bytes = evaluate(attribute.arguments[0]);
      if (attribute.name == "align")
        part.alignment = std::max(evaluate(attribute.arguments[0]), 1U);
    }
    structure.place(part, round_up(structure.bytes, part.alignment));
  }
  if (structure.stride == 0) structure.bytes = round_up(structure.bytes, structure.alignment);
  return structure;
}

Layout WgslTypes::builtin_layout(const Token& name, std::span<const Tokens> arguments) {
  const std::string_view text = name.text;
  if (const auto dtype = wgsl_scalar(text)) return Layout::scalar(dtype, itemsize(*dtype));
  if (text == "atomic" && arguments.size() == 1) return layout(arguments[0], name);
  if (text == "array" && arguments.size() == 1) return array_of(layout(arguments[0], name), {});
  if (text == "array" && arguments.size() == 2) {
    return array_of(layout(arguments[0], name), evaluate(arguments[1]));
  }
  const uint64_t length = vector_length(text, 3);
  if (text.starts_with("vec") && length != 0) {
    return vector_of(component_layout(name, text.substr(4), arguments), length);
  }
  if (const uint64_t rows = vector_length(text, 5); text.starts_with("mat") && length * rows != 0) {
    return array_of(vector_of(component_layout(name, text.substr(6), arguments), rows), length);
  }
  fail_at(name, weft::format("'{}' is not a type that a buffer can hold.", text));
}

Layout WgslTypes::component_layout(const Token& name, std::string_view suffix,
                                   std::span<const Tokens> arguments) {
  if (suffix.empty() && arguments.size() == 1) return layout(arguments[0], name);
  const auto dtype = suffix == "h" ? f16 : wgsl_scalar(std::string(suffix) + "32");
  if (!dtype) fail_at(name, weft::format("'{}' needs the type of its components.", name.text));
  return Layout::scalar(dtype, itemsize(*dtype));
}

std::optional<uint32_t> WgslTypes::try_evaluate(Tokens expression) {
  const Integer value = whole_expression(expression);
  if (!value || *value < 0 || *value > UINT32_MAX) return std::nullopt;
  return static_cast<uint32_t>(*value);
}

uint32_t WgslTypes::evaluate(Tokens expression) {
  if (const auto value = try_evaluate(expression)) return *value;
  fail_at(expression[0], "this number cannot be worked out. Use integer constants and arithmetic.");
}

WgslTypes::Integer WgslTypes::whole_expression(Tokens tokens) {
  const Integer value = take_expression(tokens, 1);
  return tokens.empty() ? value : std::nullopt;
}

WgslTypes::Integer WgslTypes::take_expression(Tokens& tokens, int least_precedence) {
  Integer left = take_operand(tokens);
  while (left && tokens.size() > 1 && precedence_of(tokens[0].text) >= least_precedence) {
    const std::string_view sign = tokens[0].text;
    // A shift to the right is two tokens, as at the end of nested types.
    if (sign == ">" && tokens[1].text != ">") return std::nullopt;
    tokens = tokens.subspan(sign == ">" ? 2 : 1);
    const Integer right = take_expression(tokens, precedence_of(sign) + 1);
    left = right ? apply_operator(sign[0], *left, *right) : std::nullopt;
  }
  return left;
}

WgslTypes::Integer WgslTypes::take_operand(Tokens& tokens) {
  if (tokens.empty()) return std::nullopt;
  const Nesting nesting(depth_, tokens[0]);
  const std::string_view first = tokens[0].text;
  if (first == "(") return whole_expression(take_bracketed(tokens));
  tokens = tokens.subspan(1);
  if (!tokens.empty() && tokens[0].text == "(") {
    return call(first, split_at_commas(take_bracketed(tokens)));
  }
  const Integer literal = integer_literal(first);
  return literal ? literal : constant(first);
}

WgslTypes::Integer WgslTypes::call(std::string_view function, std::span<const Tokens> arguments) {
  if (arguments.size() == 1 && (function == "u32" || function == "i32")) {
    return whole_expression(arguments[0]);
  }
  if (arguments.size() != 2 || (function != "min" && function != "max")) return std::nullopt;
  const Integer a = whole_expression(arguments[0]);
  const Integer b = whole_expression(arguments[1]);
  if (!a || !b) return std::nullopt;
  return function == "min" ? std::min(*a, *b) : std::max(*a, *b);
}

WgslTypes::Integer WgslTypes::constant(std::string_view name) {
  if (const auto known = constants_.find(name); known != constants_.end()) return known->second;
  const auto found = declarations_.find(name);
  if (found == declarations_.end()) return std::nullopt;
  const Declaration& declaration = *found->second;
  if (declaration.keyword != "const" && declaration.keyword != "override") return std::nullopt;
  // As a float, `1 / 2` would not be 0.
  if (!declaration.type.empty() && declaration.type[0].text.starts_with('f')) return std::nullopt;
  return constants_[name] = whole_expression(declaration.value);
}

}  // namespace weft::custom::shader
