// Finds the interface of a WGSL module among its declarations.

#include <algorithm>

#include "core/format.h"
#include "core/rounding.h"
#include "core/utf8.h"
#include "custom/shader/wgsl_zeroing.h"

namespace weft::custom::shader {
namespace {

class WgslReader {
 public:
  explicit WgslReader(std::string_view source) : source_(source) {}

  Interface read(std::string_view entry_point) {
    const Declaration& function = read_entry_point(entry_point);
    for (const Declaration& declaration : declarations_) {
      if (declaration.keyword == "var") read_variable(declaration);
    }
    const auto [x, y, z] = interface_.group_size.value_or(std::array{0U, 0U, 0U});
    std::vector<Edit> edits =
        edits_to_zero(shared_, function, uint64_t{x} * y * z, types_, source_);
    if (!interface_.is_flat()) add_flat_numbers(edits);
    interface_.code = edited(std::move(edits));
    return std::move(interface_);
  }

 private:
  static std::string_view option(const Declaration& variable, size_t index) {
    return index < variable.options.size() ? variable.options[index][0].text : "";
  }

  static Tokens argument_of(const Declaration& variable, std::string_view name) {
    const Attribute* attribute = variable.find(name);
    if (attribute == nullptr || attribute->arguments.size() != 1) {
      fail_at(variable.name, weft::format("'{}' needs a @{}(number).", variable.name.text, name));
    }
    return attribute->arguments[0];
  }

  const Declaration& read_entry_point(std::string_view wanted) {
    std::vector<const Declaration*> functions;
    std::vector<std::string> names;
    for (const Declaration& declaration : declarations_) {
      if (declaration.keyword != "fn" || declaration.find("compute") == nullptr) continue;
      functions.push_back(&declaration);
      names.emplace_back(declaration.name.text);
    }
    const Declaration& function = *functions[choose_entry_point(names, wanted)];
    interface_.entry_point = function.name.text;
    interface_.group_size = group_size_of(function);
    return function;
  }

  std::optional<std::array<uint32_t, 3>> group_size_of(const Declaration& function) {
    const Attribute* size = function.find("workgroup_size");
    if (size == nullptr || size->arguments.empty() || size->arguments.size() > 3) {
      fail_at(function.name, weft::format("'{}' needs a @workgroup_size of one to three numbers.",
                                          function.name.text));
    }
    std::array<uint32_t, 3> threads{1, 1, 1};
    for (size_t axis = 0; axis < size->arguments.size(); ++axis) {
      const std::optional<uint32_t> length = types_.try_evaluate(size->arguments[axis]);
      if (!length) return std::nullopt;
      threads[axis] = *length;
    }
    return threads;
  }

  void read_variable(const Declaration& variable) {
    const std::string_view space = option(variable, 0);
    if (space == "private") return;
    if (space == "workgroup") {
      interface_.shared_bytes += round_up(types_.layout_of(variable).bytes, 16);
      shared_.push_back(&variable);
      return;
    }
    if (space != "storage" && space != "uniform") {
      fail_at(variable.name,
              weft::format("'{}' is not a buffer. Weft binds var<storage> and var<uniform>, and no "
                           "textures or samplers.",
                           variable.name.text));
    }
    const Kind storage = option(variable, 1) == "read_write" ? Kind::read_write : Kind::read;
    interface_.add({.name = std::string(variable.name.text),
                    .kind = space == "uniform" ? Kind::uniform : storage,
                    .group = types_.evaluate(argument_of(variable, "group")),
                    .number = types_.evaluate(argument_of(variable, "binding")),
                    .layout = types_.layout_of(variable)});
  }

  void add_flat_numbers(std::vector<Edit>& edits) {
    for (const Declaration& variable : declarations_) {
      if (option(variable, 0) != "storage" && option(variable, 0) != "uniform") continue;
      const uint32_t number =
          interface_.flat_number(types_.evaluate(argument_of(variable, "group")),
                                 types_.evaluate(argument_of(variable, "binding")));
      for (const auto& [name, arguments] : variable.attributes) {
        if ((name != "group" && name != "binding") || arguments.empty()) continue;
        edits.push_back({text_of(arguments[0]), std::to_string(name == "group" ? 0 : number)});
      }
    }
  }

  std::string edited(std::vector<Edit> edits) const {
    std::ranges::sort(edits, {}, [](const Edit& edit) { return edit.part.data(); });
    std::string code;
    const char* copied = std::to_address(source_.begin());
    for (const Edit& edit : edits) {
      code.append(copied, std::to_address(edit.part.begin())).append(edit.text);
      copied = std::to_address(edit.part.end());
    }
    return code.append(copied, std::to_address(source_.end()));
  }

  std::string_view source_;
  std::vector<Token> tokens_ = tokenize_wgsl(source_);
  std::vector<Declaration> declarations_ = parse_declarations(tokens_);
  WgslTypes types_{declarations_};
  std::vector<const Declaration*> shared_;
  Interface interface_;
};

}  // namespace

Interface read_wgsl(std::string_view source, std::string_view entry_point) {
  if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
  return WgslReader(source).read(entry_point);
}

}  // namespace weft::custom::shader
