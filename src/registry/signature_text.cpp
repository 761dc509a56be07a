// Signatures, from and to Python's notation.

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/format.h"
#include "core/parse.h"
#include "weft/registry/signature.h"

namespace weft::registry {
namespace {

constexpr auto kind_names = std::to_array<std::string_view>(
    {"None", "bool", "int", "float", "str", "DType", "Device", "Key", "Array", "list[int]",
     "list[float]", "list[Array]", "list", "dict"});

/// The point goes into the exponent, because `strtod` expects the locale's own.
std::optional<double> real_number(std::string_view text) {
  const size_t mark = std::min(text.find('e'), text.size());
  std::string digits(text.substr(0, mark));
  auto exponent = mark == text.size() ? 0 : parse_integer<int64_t>(text.substr(mark + 1));
  if (!exponent || *exponent < INT32_MIN) return std::nullopt;
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    *exponent -= static_cast<int64_t>(digits.size() - point);
  }
  digits += "e" + std::to_string(*exponent);
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  return *end == '\0' ? std::optional(number) : std::nullopt;
}

class SignatureReader {
 public:
  explicit SignatureReader(std::string_view text) : text_(text), rest_(text) {}

  Signature read() {
    const bool enclosed = skip("(");
    while (!at("") && !at(")") && !at("->")) {
      read_parameter();
      if (!skip(",")) break;
    }
    if (enclosed) expect(")");
    if (skip("->")) read_result();
    if (!at("")) refuse("a comma");
    return signature_;
  }

 private:
  using Role = Parameter::Role;

  void read_parameter() {
    Parameter parameter{.role = role_};
    if (skip("**")) {
      parameter.role = Role::more_keywords;
    } else if (skip("*")) {
      parameter.role = Role::more_positional;
      role_ = Role::keyword_only;
      if (at(",")) return;
    }
    parameter.is_assigned = skip("&");
    parameter.name = word("a name");
    if (std::ranges::count(signature_.parameters, parameter.name, &Parameter::name) > 0) {
      refuse("a name that is not used twice");
    }
    if (skip(":")) parameter.kinds = kinds();
    if (skip("=")) parameter.default_value = literal();
    signature_.parameters.push_back(std::move(parameter));
  }

  void read_result() {
    if (!skip("(")) {
      signature_.result = kinds();
      return;
    }
    signature_.result = {Kind::arrays};
    do {
      signature_.fields.emplace_back(word("a name"));
    } while (skip(","));
    expect(")");
  }

  std::vector<Kind> kinds() {
    std::vector<Kind> kinds;
    do {
      const std::string_view name = word("a kind");
      const auto known = std::ranges::find(kind_names, name);
      if (name == "Operand") {
        kinds.insert(kinds.end(), {Kind::array, Kind::real});
      } else if (name == "Ints") {
        kinds.insert(kinds.end(), {Kind::integer, Kind::integers});
      } else if (known != kind_names.end()) {
        kinds.push_back(static_cast<Kind>(known - kind_names.begin()));
      } else {
        refuse("a kind such as Array, int, float, bool, str or list[int]");
      }
    } while (skip("|"));
    return kinds;
  }

  Value literal(int depth = 0) {
    constexpr int deepest = 16;
    if (depth > deepest) refuse("fewer tuples within tuples");
    if (skip("(")) {
      Values items;
      while (!at(")")) {
        items.push_back(literal(depth + 1));
        if (!skip(",")) break;
      }
      expect(")");
      return items;
    }
    if (skip("'")) {
      const std::string_view text = take(rest_.find('\''));
      expect("'");
      return std::string(text);
    }
    const std::string_view text = word("a default");
    if (text == "None") return {};
    if (text == "True" || text == "False") return text == "True";
    if (const auto integer = parse_integer<int64_t>(text)) return *integer;
    if (const auto real = real_number(text)) return *real;
    refuse("a number, a 'string', a tuple, True, False or None");
  }

  std::string_view word(std::string_view wanted) {
    skip_spaces();
    const std::string_view found = take(rest_.find_first_of(" ,:=|()*'"));
    if (found.empty()) refuse(wanted);
    return found;
  }

  std::string_view take(size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_spaces() { take(rest_.find_first_not_of(' ')); }

  /// An empty `mark` is the end.
  bool at(std::string_view mark) {
    skip_spaces();
    return mark.empty() ? rest_.empty() : rest_.starts_with(mark);
  }

  bool skip(std::string_view mark) { return at(mark) && !take(mark.size()).empty(); }

  void expect(std::string_view mark) {
    if (!skip(mark)) refuse(mark);
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    fail<ValueError>("the signature \"{}\" needs {} near column {}.", text_, wanted,
                     text_.size() - rest_.size());
  }

  std::string_view text_;
  std::string_view rest_;
  Role role_ = Role::positional;
  Signature signature_;
};

std::string spell_parameter(const Parameter& parameter) {
  std::string text = parameter.role == Parameter::Role::more_positional ? "*"
                     : parameter.role == Parameter::Role::more_keywords ? "**"
                                                                        : "";
  text += parameter.name;
  if (!parameter.kinds.empty()) text += ": " + to_string(parameter.kinds);
  if (!parameter.default_value) return text;
  return text + (parameter.kinds.empty() ? "=" : " = ") + to_string(*parameter.default_value);
}

}  // namespace

Signature Signature::parse(std::string_view text) { return SignatureReader(text).read(); }

std::string_view to_string(Kind kind) { return kind_names.at(static_cast<size_t>(kind)); }

std::string to_string(const std::vector<Kind>& kinds) {
  std::vector<std::string> names;
  names.reserve(kinds.size());
  for (const Kind kind : kinds) names.emplace_back(to_string(kind));
  return join(names, " | ");
}

std::string to_string(const Signature& signature) {
  std::vector<std::string> parts;
  bool after_star = false;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.role == Parameter::Role::keyword_only && !after_star) parts.emplace_back("*");
    after_star |= parameter.role != Parameter::Role::positional;
    parts.push_back(spell_parameter(parameter));
  }
  const std::string text = "(" + join(parts) + ")";
  if (!signature.fields.empty()) return text + " -> (" + join(signature.fields) + ")";
  return signature.result.empty() ? text : text + " -> " + to_string(signature.result);
}

}  // namespace weft::registry
