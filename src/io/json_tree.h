#pragma once

// What `Json` needs of a parser: simdjson's, or in a browser JavaScript's own.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft::io {

/// A parsed document. Its strings live as long as it does.
class JsonTree {
 public:
  /// The parser's handle to a value. Two handles to one place in the document are equal.
  using Node = std::array<uintptr_t, 2>;
  enum class Kind : uint8_t { null, boolean, integer, number, string, array, object };

  virtual ~JsonTree() = default;

  virtual Node root() const = 0;
  virtual Kind kind(Node node) const = 0;

  // Each of these takes a node of its own kind. `number` also takes an integer.
  virtual bool boolean(Node node) const = 0;
  virtual int64_t integer(Node node) const = 0;
  virtual double number(Node node) const = 0;
  virtual std::string_view string(Node node) const = 0;
  virtual std::vector<Node> items(Node node) const = 0;
  virtual std::vector<std::pair<std::string_view, Node>> members(Node node) const = 0;
  virtual std::optional<Node> member(Node node, std::string_view key) const = 0;

  /// The value as JSON text.
  virtual std::string spelling(Node node) const = 0;
};

/// Null, with the parser's reason in `problem`, unless `text` is standard JSON.
std::unique_ptr<JsonTree> parse_json_tree(std::string_view text, std::string& problem);

}  // namespace weft::io
