#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"

namespace weft::text {

/// The characters of words, as a regular expression.
inline constexpr std::string_view word_characters =
    R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

inline constexpr std::string_view slow_pattern =
    "A regular expression in tokenizer.json runs for too long.";

struct Match {
  size_t begin;
  size_t end;
};

/// A literal string or a regular expression to search valid UTF-8 for. Threads may share one.
class Pattern {
 public:
  static Pattern literal(std::string_view text);

  /// Written for Oniguruma, as those in tokenizer.json are. Throws ValueError if it is invalid or
  /// would mean something else to PCRE2.
  static Pattern regex(std::string_view expression);

  /// From {"String": ...} or {"Regex": ...}.
  static Pattern from_json(const io::Json& json);

  /// In order, and not overlapping.
  std::vector<Match> find_all(std::string_view text) const;

  bool occurs_in(std::string_view text) const { return !find_all(text).empty(); }

  std::string replace_all(std::string_view text, std::string_view replacement) const;

 private:
  class Compiled;
  explicit Pattern(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace weft::text
