#include "custom/shader/wgsl_zeroing.h"

#include "core/format.h"

namespace weft::custom::shader {
namespace {

/// Far more than any shader needs. Structures within structures could ask for any amount.
constexpr size_t max_zeroing_bytes = 1 << 20;
/// Of an expression such as `a.b[i].c`, whose length bounds the recursion.
constexpr size_t max_place_bytes = 1024;

class Zeroing {
 public:
  explicit Zeroing(WgslTypes& types) : types_(types) {}

  /// The threads share the elements of an array. The first does all else.
  void add_variable(const Declaration& variable, uint64_t threads) {
    const std::string place(variable.name.text);
    Tokens type = variable.type;
    if (types_.resolve(type) == nullptr && type[0].text == "array" && threads > 0) {
      return add_array(place, type, "weft_thread", threads);
    }
    code_ += "if weft_thread == 0u {\n";
    add(place, type);
    code_ += "}\n";
  }

  std::string function() const {
    return "\nfn weft_zero(weft_thread: u32) {\n" + code_ + "workgroupBarrier();\n}\n";
  }

 private:
  static std::vector<Tokens> arguments_of(Tokens type) {
    type = type.subspan(1);
    return split_at_commas(take_bracketed(type));
  }

  void add(const std::string& place, Tokens type) {
    if (code_.size() > max_zeroing_bytes) fail_at(type[0], "this type has too many members.");
    if (place.size() > max_place_bytes) fail_at(type[0], "this type is nested too deeply.");
    if (const Declaration* structure = types_.resolve(type)) {
      for (const Tokens tokens : split_at_commas(structure->value)) {
        const Declaration member = parse_member(tokens);
        add(weft::format("{}.{}", place, member.name.text), member.type);
      }
    } else if (type[0].text == "array") {
      add_array(place, type, "0u", 1);
    } else if (type[0].text == "atomic") {
      code_ += weft::format("atomicStore(&{}, {}());\n", place, text_of(arguments_of(type)[0]));
    } else {
      code_ += weft::format("{} = {}();\n", place, text_of(type));
    }
  }

  void add_array(const std::string& place, Tokens type, std::string_view first, uint64_t step) {
    const std::vector<Tokens> arguments = arguments_of(type);
    if (arguments.size() != 2) fail_at(type[0], "an array in workgroup memory needs a length.");
    const std::string index = format("weft_i{}", loops_++);
    code_ += weft::format("for (var {0} = {1}; {0} < {2}u; {0} += {3}u) {{\n", index, first,
                          types_.evaluate(arguments[1]), step);
    add(weft::format("{}[{}]", place, index), arguments[0]);
    code_ += "}\n";
  }

  WgslTypes& types_;
  std::string code_;
  int loops_ = 0;
};

bool is_local_index(const Declaration& parameter) {
  const Attribute* builtin = parameter.find("builtin");
  return builtin != nullptr && !builtin->arguments.empty() &&
         builtin->arguments[0][0].text == "local_invocation_index";
}

/// The expression that gives it, if the function has it already: it may not take it twice.
std::optional<std::string> find_local_index(const Declaration& function, const WgslTypes& types) {
  for (const Tokens tokens : split_at_commas(function.parameters)) {
    Declaration parameter = parse_member(tokens);
    if (is_local_index(parameter)) return std::string(parameter.name.text);
    const Declaration* structure = types.resolve(parameter.type);
    if (structure == nullptr) continue;
    for (const Tokens its_tokens : split_at_commas(structure->value)) {
      const Declaration member = parse_member(its_tokens);
      if (is_local_index(member))
        return weft::format("{}.{}", parameter.name.text, member.name.text);
    }
  }
  return std::nullopt;
}

/// The empty part just after the bracket that opens `inside`.
std::string_view start_of(Tokens inside) { return std::prev(inside.data())->text.substr(1); }

}  // namespace

std::vector<Edit> edits_to_zero(std::span<const Declaration* const> variables,
                                const Declaration& entry_point, uint64_t threads, WgslTypes& types,
                                std::string_view source) {
  if (variables.empty()) return {};
  Zeroing zeroing(types);
  for (const Declaration* variable : variables) zeroing.add_variable(*variable, threads);
  const std::optional<std::string> index = find_local_index(entry_point, types);
  return {
      {start_of(entry_point.parameters),
       index ? "" : "@builtin(local_invocation_index) weft_thread: u32, "},
      {start_of(entry_point.value), weft::format(" weft_zero({});", index.value_or("weft_thread"))},
      {source.substr(source.size()), zeroing.function()}};
}

}  // namespace weft::custom::shader
