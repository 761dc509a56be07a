#include "text/description.h"

#include <algorithm>
#include <array>
#include <span>

#include "text/family.h"
#include "text/spec.h"

namespace weft::text {
namespace {

constexpr std::array roles = {"bos_token", "eos_token", "unk_token", "sep_token",
                              "pad_token", "cls_token", "mask_token"};

/// An empty object when the model has no such file.
io::Json read_optional(io::ModelFiles& files, std::string_view name) {
  return files.contains(name) ? files.json(name) : io::Json::parse("{}", std::string(name));
}

/// A token is written as its text, or as an object with its settings.
AddedTokenSpec read_token(const io::Json& json, bool special) {
  if (json.is_string()) return {.content = json.as<std::string>(), .special = special};
  special = special || json.get("special", false);
  return {.content = json.get<std::string>("content"),
          .special = special,
          .normalized = json.get("normalized", !special),
          .single_word = json.get("single_word", false),
          .lstrip = json.get("lstrip", false),
          .rstrip = json.get("rstrip", false)};
}

/// The tokens that `tokenizer_config.json`, or else the older `added_tokens.json`, adds, by id.
std::map<int32_t, AddedTokenSpec> numbered_tokens(const io::Json& settings, io::ModelFiles& files) {
  std::map<int32_t, AddedTokenSpec> tokens;
  if (const auto listed = settings.find("added_tokens_decoder")) {
    for (const auto& [id, token] : listed->members()) {
      tokens[read_id(io::Json::parse(id, "an id in added_tokens_decoder"))] =
          read_token(token, false);
    }
    return tokens;
  }
  const io::Json listed = read_optional(files, "added_tokens.json");
  for (const auto& [content, id] : listed.members()) {
    tokens[read_id(id)] = {.content = std::string(content), .normalized = true};
  }
  return tokens;
}

/// The special tokens that the files name, those with a role first. Notes the roles in `by_role`.
std::vector<AddedTokenSpec> named_tokens(std::span<const io::Json> configs,
                                         SpecialTokens& by_role) {
  std::vector<AddedTokenSpec> tokens;
  for (const char* role : roles) {
    const auto file = std::ranges::find_if(
        configs, [&](const io::Json& candidate) { return candidate.find(role).has_value(); });
    if (file != configs.end()) {
      tokens.push_back(read_token((*file)[role], true));
      by_role[role] = tokens.back().content;
    } else if (by_role.contains(role)) {
      tokens.push_back({.content = by_role[role], .special = true});
    }
  }
  for (const io::Json& file : configs) {
    for (const char* key : {"additional_special_tokens", "extra_special_tokens"}) {
      const auto list = file.find(key);
      if (!list || !list->is_array()) continue;
      for (const io::Json& token : list->items()) tokens.push_back(read_token(token, true));
    }
  }
  return tokens;
}

/// A token that is listed already keeps its settings, but may become special.
void merge(std::vector<AddedTokenSpec>& tokens, const std::vector<AddedTokenSpec>& more) {
  std::map<std::string, size_t> places;
  for (size_t i = 0; i < tokens.size(); ++i) places[tokens[i].content] = i;
  for (const AddedTokenSpec& token : more) {
    const auto [place, is_new] = places.try_emplace(token.content, tokens.size());
    if (is_new) tokens.push_back(token);
    tokens[place->second].special |= token.special;
  }
}

std::optional<int64_t> read_max_length(const io::Json& settings) {
  constexpr double unlimited = 1e18;  // transformers writes 1e30
  const double length = settings.get("model_max_length", settings.get("max_len", unlimited));
  if (!(length > 0 && length < unlimited)) return std::nullopt;
  return static_cast<int64_t>(length);
}

std::optional<std::string> read_chat_template(const io::Json& settings, io::ModelFiles& files) {
  if (files.contains("chat_template.jinja")) return read_text(files, "chat_template.jinja");
  const auto listed = settings.find("chat_template");
  if (!listed) return std::nullopt;
  if (!listed->is_array()) return listed->as<std::string>();
  for (const io::Json& entry : listed->items()) {
    if (entry.get<std::string_view>("name") == "default") return entry.get<std::string>("template");
  }
  return std::nullopt;
}

io::Json read_definition(Family family, const io::Json& settings, const SpecialTokens& by_role,
                         io::ModelFiles& files) {
  if (!files.contains("tokenizer.json")) {
    if (auto converted = convert_vocabulary(family, settings, by_role, files)) {
      return *converted;
    }
  }
  return files.json("tokenizer.json");
}

}  // namespace

Description Description::from_json(const io::Json& tokenizer) {
  Description description{.tokenizer = tokenizer};
  if (const auto tokens = tokenizer.find("added_tokens")) {
    for (const io::Json& token : tokens->items()) {
      description.added_tokens.push_back(read_token(token, false));
    }
  }
  return description;
}

Description Description::from_files(io::ModelFiles& files) {
  const io::Json settings = read_optional(files, "tokenizer_config.json");
  std::vector configs = {settings};
  if (!settings.find("added_tokens_decoder")) {
    configs.insert(configs.begin(), read_optional(files, "special_tokens_map.json"));
  }
  const Family family = find_family(settings, files);
  SpecialTokens by_role = default_special_tokens(family);
  std::vector<AddedTokenSpec> named = named_tokens(configs, by_role);

  Description description = from_json(read_definition(family, settings, by_role, files));
  const std::string_view algorithm = model_type(description.tokenizer["model"]);
  if (algorithm == model_type_of(family)) {
    description.family = family;
    description.family_steps = text::family_steps(family, settings);
  } else {
    by_role.clear();  // the files name a class that is not theirs, so its defaults do not hold
    named = named_tokens(configs, by_role);
  }

  std::vector<AddedTokenSpec> more;
  for (const auto& [id, token] : numbered_tokens(settings, files)) more.push_back(token);
  more.insert(more.end(), named.begin(), named.end());
  merge(description.added_tokens, more);
  description.special_tokens = by_role;
  description.model_max_length = read_max_length(settings);
  description.adds_bos = settings.get("add_bos_token", false) && !files.contains("tokenizer.json");
  description.truncates_start = settings.get<std::string_view>("truncation_side", "") == "left";
  description.cleans_up_spaces =
      algorithm != "BPE" && settings.get("clean_up_tokenization_spaces", false);
  description.chat_template = read_chat_template(settings, files);
  return description;
}

std::optional<io::Json> Description::step(std::string_view name) const {
  const auto imposed = family_steps ? family_steps->find(name) : std::nullopt;
  return imposed ? imposed : tokenizer.find(name);
}

}  // namespace weft::text
