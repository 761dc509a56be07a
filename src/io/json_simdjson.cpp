#include <simdjson.h>

#include <bit>

#include "io/json_tree.h"

namespace weft::io {
namespace {

class SimdjsonTree final : public JsonTree {
 public:
  simdjson::error_code parse(std::string_view text) {
    simdjson::dom::parser parser;
    return parser.parse_into_document(document_, text.data(), text.size()).error();
  }

  Node root() const override { return handle(document_.root()); }

  Kind kind(Node node) const override {
    const Element value = element(node);
    if (value.is_string()) return Kind::string;
    if (value.is_int64()) return Kind::integer;
    if (value.is_number()) return Kind::number;
    if (value.is_array()) return Kind::array;
    if (value.is_object()) return Kind::object;
    return value.is_bool() ? Kind::boolean : Kind::null;
  }

  bool boolean(Node node) const override { return read<bool>(node); }
  int64_t integer(Node node) const override { return read<int64_t>(node); }
  double number(Node node) const override { return read<double>(node); }
  std::string_view string(Node node) const override { return read<std::string_view>(node); }

  std::vector<Node> items(Node node) const override {
    const auto array = read<simdjson::dom::array>(node);
    std::vector<Node> items;
    items.reserve(array.size());
    for (const Element item : array) items.push_back(handle(item));
    return items;
  }

  std::vector<std::pair<std::string_view, Node>> members(Node node) const override {
    const auto object = read<simdjson::dom::object>(node);
    std::vector<std::pair<std::string_view, Node>> members;
    members.reserve(object.size());
    for (const auto [key, value] : object) members.emplace_back(key, handle(value));
    return members;
  }

  std::optional<Node> member(Node node, std::string_view key) const override {
    // Of a key that is repeated, the last counts, as in Python and JavaScript.
    std::optional<Node> last;
    for (const auto field : read<simdjson::dom::object>(node)) {
      if (field.key == key) last = handle(field.value);
    }
    return last;
  }

  std::string spelling(Node node) const override { return simdjson::minify(element(node)); }

 private:
  using Element = simdjson::dom::element;

  static Node handle(Element value) { return std::bit_cast<Node>(value); }
  static Element element(Node node) { return std::bit_cast<Element>(node); }

  template <class T>
  static T read(Node node) {
    return element(node).get<T>().value_unsafe();
  }

  simdjson::dom::document document_;
};

}  // namespace

std::unique_ptr<JsonTree> parse_json_tree(std::string_view text, std::string& problem) {
  auto tree = std::make_unique<SimdjsonTree>();
  const simdjson::error_code error = tree->parse(text);
  if (error == simdjson::SUCCESS) return tree;
  problem = simdjson::error_message(error);
  return nullptr;
}

}  // namespace weft::io
