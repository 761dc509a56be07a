// JSON, parsed by JavaScript.

#include "io/json_tree.h"
#include "native/models/host.h"

namespace weft::web {
namespace {

const Value& value_at(io::JsonTree::Node node) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a node is opaque to all but its tree.
  return *reinterpret_cast<const Value*>(node[0]);
}

io::JsonTree::Node node_at(const Value& value) { return {reinterpret_cast<uintptr_t>(&value), 0}; }

/// A tokenizer's vocabulary stays in JavaScript, and counts here as an empty list.
class ValueTree final : public io::JsonTree {
 public:
  explicit ValueTree(Value root) : root_(std::move(root)) {}

  Node root() const override { return node_at(root_); }

  Kind kind(Node node) const override {
    const Value& value = value_at(node);
    if (value.empty()) return Kind::null;
    if (value.get_if<bool>() != nullptr) return Kind::boolean;
    if (value.get_if<int64_t>() != nullptr) return Kind::integer;
    if (value.get_if<double>() != nullptr) return Kind::number;
    if (value.get_if<std::string>() != nullptr) return Kind::string;
    return value.get_if<NamedValues>() != nullptr ? Kind::object : Kind::array;
  }

  bool boolean(Node node) const override { return value_at(node).as<bool>(); }
  int64_t integer(Node node) const override { return value_at(node).as<int64_t>(); }
  double number(Node node) const override { return value_at(node).as<double>(); }
  std::string_view string(Node node) const override {
    return *value_at(node).get_if<std::string>();
  }

  std::vector<Node> items(Node node) const override {
    std::vector<Node> items;
    if (const auto* list = value_at(node).get_if<Values>()) {
      for (const Value& item : *list) items.push_back(node_at(item));
    }
    return items;
  }

  std::vector<std::pair<std::string_view, Node>> members(Node node) const override {
    std::vector<std::pair<std::string_view, Node>> members;
    for (const auto& [key, item] : dict_of(value_at(node)))
      members.emplace_back(key, node_at(item));
    return members;
  }

  std::optional<Node> member(Node node, std::string_view key) const override {
    for (const auto& [name, item] : dict_of(value_at(node))) {
      if (name == key) return node_at(item);
    }
    return std::nullopt;
  }

  std::string spelling(Node node) const override {
    return call_host("spellJson", Values(1, value_at(node))).as<std::string>();
  }

 private:
  Value root_;
};

}  // namespace

const Value& value_of(const io::Json& json) { return value_at(json.node()); }

}  // namespace weft::web

std::unique_ptr<weft::io::JsonTree> weft::io::parse_json_tree(std::string_view text,
                                                              std::string& problem) {
  web::Values arguments;
  arguments.emplace_back(std::string(text));
  const web::Value parsed = web::call_host("parseJson", arguments);
  if (const auto* reason = web::field(parsed, "problem").get_if<std::string>()) {
    problem = *reason;
    return nullptr;
  }
  return std::make_unique<web::ValueTree>(web::field(parsed, "value"));
}
