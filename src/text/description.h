#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/model_files.h"
#include "text/added_tokens.h"

namespace weft::text {

/// The kinds of tokenizer whose steps transformers builds itself, from `tokenizer_config.json`.
enum class Family : uint8_t { other, bert, mpnet, roberta, gpt2, xlm_roberta, t5 };

/// By role, such as "eos_token".
using SpecialTokens = std::map<std::string, std::string, std::less<>>;

/// All that a model's files say about its tokenizer. The steps are in `tokenizer.json`'s form.
struct Description {
  /// As `AutoTokenizer` reads them.
  static Description from_files(io::ModelFiles& files);
  static Description from_json(const io::Json& tokenizer);

  /// A step, such as "normalizer".
  std::optional<io::Json> step(std::string_view name) const;

  io::Json tokenizer;
  std::optional<io::Json> family_steps = {};  ///< These take the place of the file's.
  Family family = Family::other;
  std::vector<AddedTokenSpec> added_tokens = {};
  SpecialTokens special_tokens = {};
  std::optional<int64_t> model_max_length = {};
  bool adds_bos = false;  ///< Where there is no post-processor to say so.
  bool truncates_start = false;
  bool cleans_up_spaces = false;
  std::optional<std::string> chat_template = {};
};

}  // namespace weft::text
