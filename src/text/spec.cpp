#include "text/spec.h"

#include "core/format.h"
#include "core/utf8.h"

namespace weft::text {

void reject_unsupported(const io::Json& value, std::string_view supported) {
  value.reject(weft::format("is {}, which Weft does not support. It supports {}",
                            value.as<std::string_view>(), supported));
}

std::string read_text(io::ModelFiles& files, std::string_view name) {
  std::string text = files.read(name);
  if (const size_t valid = valid_length(text); valid < text.size()) {
    fail<IoError>("{} is not UTF-8, at byte {}.", files.source(name), valid);
  }
  return text;
}

std::string_view model_type(const io::Json& json) {
  if (const auto type = json.find("type")) return type->as<std::string_view>();
  if (json.find("merges")) return "BPE";
  if (json.find("max_input_chars_per_word")) return "WordPiece";
  if (json["vocab"].is_array()) return "Unigram";
  json.reject("is not BPE, Unigram or WordPiece, which are those that Weft supports");
}

int32_t read_id(const io::Json& value) {
  const int id = value.as<int>();
  if (id < 0) value.reject("is a negative token id");
  return id;
}

std::vector<io::Json> read_steps(const io::Json& stage, std::string_view key) {
  constexpr size_t most_steps = 64;
  if (stage.get<std::string_view>("type") != "Sequence") return {stage};
  std::vector<io::Json> steps;
  for (const io::Json& item : stage[key].items()) {
    for (const io::Json& step : read_steps(item, key)) steps.push_back(step);
    if (steps.size() > most_steps) stage.reject(weft::format("has over {} steps", most_steps));
  }
  return steps;
}

void check_growth(size_t bytes, size_t input_bytes) {
  constexpr size_t most_growth = 32, slack = 32;
  if (bytes / most_growth <= input_bytes + slack) return;
  fail<ValueError>("The steps of tokenizer.json make a text over {} times as long.", most_growth);
}

std::string read_character(const io::Json& value) {
  auto text = value.as<std::string>();
  if (text.empty() || first_character(text) != text) value.reject("must be one character");
  return text;
}

Metaspace Metaspace::from_json(const io::Json& json) {
  const std::string marker = read_character(json["replacement"]);
  if (!json.get("add_prefix_space", true)) return {marker, Prepend::never};  // the older spelling
  const auto scheme = json.get<std::string_view>("prepend_scheme", "always");
  if (scheme == "always") return {marker, Prepend::always};
  if (scheme == "first") return {marker, Prepend::first};
  if (scheme == "never") return {marker, Prepend::never};
  reject_unsupported(json["prepend_scheme"], "always, first and never");
}

}  // namespace weft::text
