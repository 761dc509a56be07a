// Tests, and the functions that every template sees.

#include <array>
#include <ctime>
#include <mutex>

#include "core/format.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace weft::text::jinja {
namespace {

constexpr std::array<std::pair<std::string_view, Type>, 8> type_tests = {{
    {"boolean", Type::boolean},
    {"callable", Type::function},
    {"float", Type::real},
    {"integer", Type::integer},
    {"mapping", Type::dict},
    {"none", Type::none},
    {"string", Type::string},
    {"undefined", Type::undefined},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 10> comparison_tests = {{
    {"eq", "=="},
    {"equalto", "=="},
    {"ne", "!="},
    {"lt", "<"},
    {"lessthan", "<"},
    {"le", "<="},
    {"gt", ">"},
    {"greaterthan", ">"},
    {"ge", ">="},
    {"in", "in"},
}};

bool divides(const Value& divisor, const Value& number) {
  return !apply_operator("%", number, divisor).truth();
}

Value range(const Arguments& arguments) {
  constexpr size_t longest = 100'000;  // as in Jinja's sandbox
  arguments.allow("range", {"start", "stop", "step"});
  const bool has_start = arguments.positional.size() > 1;
  const Value stop = arguments.get(has_start ? 1 : 0, "stop").integer();
  const Value step = arguments.get(2, "step", int64_t{1}).integer();
  List numbers;
  for (Value next = has_start ? arguments.positional[0].integer() : 0;
       step.integer() < 0 ? stop < next : next < stop; next = apply_operator("+", next, step)) {
    if (numbers.size() == longest) fail<ValueError>("a range is longer than {}", longest);
    numbers.push_back(next);
  }
  return numbers;
}

Dict entries_of(const Arguments& arguments) {
  Dict entries = arguments.positional.empty() ? Dict() : arguments.positional[0].dict();
  for (const auto& [name, value] : arguments.named) assign(entries, name, value);
  return entries;
}

Value raise_exception(const Arguments& arguments) {
  fail<ValueError>("it says \"{}\"", to_text(arguments.get(0, "message")));
}

Value strftime_now(const Arguments& arguments) {
  static std::mutex guard;  // for the buffer that `localtime` shares
  const std::scoped_lock lock(guard);
  const std::time_t now = std::time(nullptr);
  std::array<char, 1024> text{};
  const size_t length = std::strftime(
      text.data(), text.size(), arguments.get(0, "format").string().c_str(), std::localtime(&now));
  return std::string_view(text.data(), length);
}

}  // namespace

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  const Value other = arguments.get(0, "");
  for (const auto& [test, type] : type_tests) {
    if (name == test) return subject.is(type);
  }
  for (const auto& [test, symbol] : comparison_tests) {
    if (name == test || name == symbol) return apply_operator(symbol, subject, other).truth();
  }
  if (name == "defined") return !subject.is(Type::undefined);
  if (name == "number") return subject.is_number();
  if (name == "true" || name == "false") {
    return subject.is(Type::boolean) && subject.truth() == (name == "true");
  }
  if (name == "iterable" || name == "sequence") {
    return subject.is_list() || subject.is(Type::string) || subject.is(Type::dict) ||
           subject.is(Type::undefined);
  }
  if (name == "even" || name == "odd") return divides(int64_t{2}, subject) == (name == "even");
  if (name == "divisibleby") return divides(other, subject);
  if (name == "sameas") return subject.type() == other.type() && subject == other;
  fail<ValueError>("Weft lacks the test \"{}\"", name);
}

Dict global_functions() {
  return {
      {"dict", Value::function(entries_of)},
      {"namespace", Value::function([](const Arguments& given) {
         return Value(entries_of(given), Type::name_space);
       })},
      {"raise_exception", Value::function(raise_exception)},
      {"range", Value::function(range)},
      {"strftime_now", Value::function(strftime_now)},
  };
}

}  // namespace weft::text::jinja
