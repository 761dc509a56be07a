// Fills in fmt's patterns, which are checked as they are compiled. fmt's own code for this is a
// fortieth of the package, most of it for floats, which JavaScript can write already.

#include <emscripten/em_macros.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>

#include "core/format.h"

extern "C" EM_IMPORT(spell_number) size_t
    js_spell_number(double value, char style, int precision, char* text, size_t room);

namespace weft {
namespace {

struct FieldSpec {
  char fill = ' ';
  char align = 0;
  bool has_sign = false;
  bool has_prefix = false;
  int width = 0;
  int precision = 6;
  char type = 0;
};

std::string integer_text(uint64_t size, bool is_negative, const FieldSpec& spec) {
  const bool is_hex = spec.type == 'x' || spec.type == 'X';
  const char* digits = spec.type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
  const unsigned base = is_hex ? 16 : 10;
  const std::string sign = is_negative ? "-" : spec.has_sign ? "+" : "";
  const size_t zero_padded = spec.fill == '0' && spec.align == 0 ? spec.width : 0;
  std::string text;
  do {
    text.insert(text.begin(), digits[size % base]);
    size /= base;
  } while (size > 0 || sign.size() + text.size() < zero_padded);
  return sign + (spec.has_prefix ? "0x" : "") + text;
}

/// Exact, for a normal number.
std::string hex_float_text(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  return weft::format("{}0x1.{:013x}p{:+}", value < 0 ? "-" : "", bits & ((uint64_t{1} << 52) - 1),
                      static_cast<int>(bits >> 52 & 0x7FF) - 1023);
}

std::string real_text(double value, char shortest, const FieldSpec& spec) {
  if (spec.type == 'a') return hex_float_text(value);
  std::array<char, 128> text{};
  const char style = spec.type != 0 ? spec.type : shortest;
  return {text.data(), js_spell_number(value, style, spec.precision, text.data(), text.size())};
}

struct ArgumentText {
  const FieldSpec& spec;

  template <class T>
  std::string operator()(T value) const {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_same_v<T, char>) {
      return {value};
    } else if constexpr (std::is_integral_v<T> && sizeof(T) <= 8) {
      const auto bits = static_cast<uint64_t>(value);
      return std::cmp_less(value, 0) ? integer_text(-bits, true, spec)
                                     : integer_text(bits, false, spec);
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      return real_text(value, sizeof(T) == 4 ? 's' : 'd', spec);
    } else if constexpr (std::is_same_v<T, const char*>) {
      return value;
    } else if constexpr (std::is_same_v<T, fmt::string_view>) {
      return {value.data(), value.size()};
    } else if constexpr (std::is_same_v<T, fmt::basic_format_arg<fmt::context>::handle>) {
      std::string text;
      fmt::detail::container_buffer<std::string> buffer(text);
      fmt::parse_context<char> no_spec("}");
      fmt::context context(fmt::appender(buffer), {});
      value.format(no_spec, context);
      return text;
    } else {
      return "?";
    }
  }
};

class PatternFiller {
 public:
  PatternFiller(std::string_view pattern, fmt::format_args arguments)
      : rest_(pattern), arguments_(arguments) {}

  std::string fill() {
    std::string text;
    while (!rest_.empty()) {
      const char letter = take();
      if (letter == '{' && !skip('{')) {
        text += field();
        continue;
      }
      if (letter == '}') skip('}');
      text += letter;
    }
    return text;
  }

 private:
  char take() {
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  bool skip(char letter) { return rest_.starts_with(letter) && take() != 0; }

  std::optional<int> digits() {
    std::optional<int> number;
    while (rest_[0] >= '0' && rest_[0] <= '9') number = 10 * number.value_or(0) + (take() - '0');
    return number;
  }
  fmt::basic_format_arg<fmt::context> argument() {
    const std::optional<int> position = digits();
    return arguments_.get(position ? *position : next_++);
  }
  /// Written out, or a field of its own.
  int count() {
    if (!skip('{')) return digits().value_or(0);
    const std::string text = field();
    int number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
  }

  FieldSpec read_spec() {
    const auto is_align = [](char letter) { return letter == '<' || letter == '>'; };
    FieldSpec spec;
    if (is_align(rest_[1])) spec.fill = take();
    if (is_align(rest_[0])) spec.align = take();
    spec.has_sign = skip('+');
    spec.has_prefix = skip('#');
    if (skip('0')) spec.fill = '0';
    spec.width = count();
    if (skip('.')) {
      spec.precision = count();
      spec.type = 'g';
    }
    if (rest_[0] != '}') spec.type = take();
    return spec;
  }

  std::string field() {
    const auto value = argument();
    const FieldSpec spec = skip(':') ? read_spec() : FieldSpec();
    skip('}');
    std::string text = value.visit(ArgumentText{spec});
    const bool is_right =
        spec.align == '>' || (spec.align == 0 && fmt::detail::is_arithmetic_type(value.type()));
    const size_t padding = std::max<size_t>(spec.width, text.size()) - text.size();
    return text.insert(is_right ? 0 : text.size(), padding, spec.fill);
  }

  std::string_view rest_;
  fmt::format_args arguments_;
  int next_ = 0;
};

}  // namespace

std::string vformat(fmt::string_view pattern, fmt::format_args arguments) {
  return PatternFiller({pattern.data(), pattern.size()}, arguments).fill();
}

}  // namespace weft

// The formatters in format.h call these.

void fmt::report_error(const char* message) { throw weft::Error(message); }

template <class T, class Char, fmt::detail::type kind>
template <class Context>
constexpr auto fmt::detail::native_formatter<T, Char, kind>::format(const T& text,
                                                                    Context& context) const
    -> decltype(context.out()) {
  for (const char letter : text) *context.out() = letter;
  return context.out();
}

template fmt::appender
fmt::detail::native_formatter<fmt::string_view, char, fmt::detail::type::string_type>::format(
    const fmt::string_view&, fmt::context&) const;
