#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/json_tree.h"

namespace weft::io {

/// A read-only JSON value. Copies are cheap and keep the document, and so its string views, alive.
/// Every fault is an IoError that names the file and the key.
class Json {
 public:
  /// Also reads what Python writes beyond the standard: NaN, Infinity and huge integers.
  /// `source` names the text in errors.
  static Json parse(std::string_view text, std::string source);
  static Json from_file(const std::filesystem::path& path);

  bool is_null() const;
  bool is_bool() const;
  bool is_number() const;
  /// Written without a point or an exponent, and within 64 bits.
  bool is_integer() const;
  bool is_string() const;
  bool is_array() const;
  bool is_object() const;

  /// `T` is bool, int, int64_t, float, double, std::string or std::string_view.
  /// Integers are checked for range, and may be written as 4096.0.
  template <class T>
  T as() const;

  /// An object's member, which must be there.
  Json operator[](std::string_view key) const;

  /// An object's member; nothing when it is absent or null.
  std::optional<Json> find(std::string_view key) const;

  template <class T>
  T get(std::string_view key) const {
    return (*this)[key].as<T>();
  }

  /// `fallback` when the member is absent or null.
  template <class T>
  T get(std::string_view key, T fallback) const {
    const auto member = find(key);
    return member ? member->as<T>() : std::move(fallback);
  }

  /// An array's elements, of which there may be `most`.
  std::vector<Json> items(size_t most = SIZE_MAX) const;

  /// An object's members, in the file's order.
  std::vector<std::pair<std::string_view, Json>> members() const;

  /// Throws "FILE: KEY `problem`.", as in `reject("must be positive")`.
  [[noreturn]] void reject(std::string_view problem) const;

  /// The parser's own view of this value.
  const JsonTree& tree() const { return *document_->tree; }
  JsonTree::Node node() const { return node_; }

 private:
  struct Document {
    std::string source;
    std::unique_ptr<JsonTree> tree;
  };

  Json(std::shared_ptr<const Document> document, JsonTree::Node node)
      : document_(std::move(document)), node_(node) {}

  std::shared_ptr<const Document> document_;
  JsonTree::Node node_;
};

template <>
bool Json::as() const;
template <>
int Json::as() const;
template <>
int64_t Json::as() const;
template <>
float Json::as() const;
template <>
double Json::as() const;
template <>
std::string Json::as() const;
template <>
std::string_view Json::as() const;

}  // namespace weft::io
