#include "text/family.h"

#include <algorithm>
#include <array>

#include "core/json_object.h"
#include "core/utf8.h"
#include "text/spec.h"
#include "text/unicode.h"

namespace weft::text {
namespace {

struct Member {
  std::string_view tokenizer_class;
  std::string_view model_type;
  Family family;
};

constexpr std::array members = {
    Member{"BertTokenizer", "bert", Family::bert},
    Member{"DistilBertTokenizer", "distilbert", Family::bert},
    Member{"ElectraTokenizer", "electra", Family::bert},
    Member{"MPNetTokenizer", "mpnet", Family::mpnet},
    Member{"RobertaTokenizer", "roberta", Family::roberta},
    Member{"BartTokenizer", "bart", Family::roberta},
    Member{"GPT2Tokenizer", "gpt2", Family::gpt2},
    Member{"XLMRobertaTokenizer", "xlm-roberta", Family::xlm_roberta},
    Member{"T5Tokenizer", "t5", Family::t5},
};

Family family_where(std::string_view Member::* field, std::string_view name) {
  const auto found = std::ranges::find(members, name, field);
  return found == members.end() ? Family::other : found->family;
}

Family family_of_class(std::string_view name) {
  return family_where(&Member::tokenizer_class, name.substr(0, name.rfind("Fast")));
}

JsonObject step(std::string_view type) { return JsonObject().add("type", type); }

JsonObject wordpiece_steps(const io::Json& settings) {
  const bool lowercase = settings.get("do_lower_case", true);
  const JsonObject normalizer =
      step("BertNormalizer")
          .add("handle_chinese_chars", settings.get("tokenize_chinese_chars", true))
          .add("strip_accents", settings.get("strip_accents", lowercase))
          .add("lowercase", lowercase);
  return JsonObject()
      .add("normalizer", normalizer)
      .add("pre_tokenizer", step("BertPreTokenizer"))
      .add("decoder", step("WordPiece"));
}

JsonObject byte_level_steps(const io::Json& settings) {
  const JsonObject bytes =
      step("ByteLevel").add("add_prefix_space", settings.get("add_prefix_space", false));
  return JsonObject().add("pre_tokenizer", bytes).add("decoder", bytes);
}

JsonObject sentencepiece_steps(bool add_prefix_space) {
  const JsonObject marker = step("Metaspace")
                                .add("replacement", "\xe2\x96\x81")
                                .add("add_prefix_space", add_prefix_space);
  const std::vector words = {step("WhitespaceSplit"), marker};
  return JsonObject()
      .add("pre_tokenizer", step("Sequence").add("pretokenizers", words))
      .add("decoder", marker);
}

/// Without the white space at their ends, and without the blank lines that end the file.
std::vector<std::string> read_lines(io::ModelFiles& files, std::string_view name) {
  constexpr size_t most_lines = 1 << 22;
  const std::string whole = read_text(files, name);
  const char line_end = whole.find('\n') == std::string::npos ? '\r' : '\n';
  const std::string_view text = trim_end(whole, is_white_space);
  std::vector<std::string> lines;
  for (size_t begin = 0; begin < text.size();) {
    if (lines.size() == most_lines)
      fail<IoError>("{} has over {} lines.", files.source(name), most_lines);
    const size_t end = std::min(text.find(line_end, begin), text.size());
    lines.emplace_back(trim_end(text.substr(begin, end - begin), is_white_space));
    begin = end + 1;
  }
  return lines;
}

/// A blank line takes an id, as in transformers, unless the model has no room for it.
std::vector<std::string> read_word_pieces(io::ModelFiles& files) {
  std::vector<std::string> lines = read_lines(files, "vocab.txt");
  const auto config = files.find_json("config.json");
  if (config && std::ssize(lines) > config->get("vocab_size", INT32_MAX)) std::erase(lines, "");
  return lines;
}

io::Json convert_wordpiece(io::ModelFiles& files, std::string_view unknown_token) {
  JsonObject vocabulary;
  int32_t id = 0;
  for (const std::string& token : read_word_pieces(files)) vocabulary.add(token, id++);
  const JsonObject model =
      step("WordPiece").add("unk_token", unknown_token).add("vocab", vocabulary);
  return io::Json::parse(JsonObject().add("model", model).text(), files.source("vocab.txt"));
}

io::Json convert_bpe(io::ModelFiles& files, JsonObject steps) {
  std::vector<std::string> merges = read_lines(files, "merges.txt");
  std::erase(merges, "");
  const io::Json tokens = files.json("vocab.json");
  JsonObject vocabulary;
  for (const auto& [token, id] : tokens.members()) vocabulary.add(token, id.as<int>());
  steps.add("model", step("BPE").add("vocab", vocabulary).add("merges", merges));
  return io::Json::parse(steps.text(), files.source("merges.txt"));
}

}  // namespace

Family find_family(const io::Json& settings, io::ModelFiles& files) {
  if (const auto name = settings.find("tokenizer_class")) {
    return family_of_class(name->as<std::string_view>());
  }
  if (!files.contains("config.json")) return Family::other;
  const io::Json config = files.json("config.json");
  if (const auto name = config.find("tokenizer_class")) {
    return family_of_class(name->as<std::string_view>());
  }
  return family_where(&Member::model_type, config.get<std::string_view>("model_type", ""));
}

std::string_view model_type_of(Family family) {
  if (family == Family::bert || family == Family::mpnet) return "WordPiece";
  return family == Family::xlm_roberta || family == Family::t5 ? "Unigram" : "BPE";
}

SpecialTokens default_special_tokens(Family family) {
  switch (family) {
    case Family::bert:
      return {{"unk_token", "[UNK]"},
              {"sep_token", "[SEP]"},
              {"pad_token", "[PAD]"},
              {"cls_token", "[CLS]"},
              {"mask_token", "[MASK]"}};
    case Family::mpnet:
    case Family::roberta:
    case Family::xlm_roberta:
      return {{"bos_token", "<s>"},
              {"eos_token", "</s>"},
              {"unk_token", family == Family::mpnet ? "[UNK]" : "<unk>"},
              {"sep_token", "</s>"},
              {"pad_token", "<pad>"},
              {"cls_token", "<s>"},
              {"mask_token", "<mask>"}};
    case Family::gpt2:
      return {{"bos_token", "<|endoftext|>"},
              {"eos_token", "<|endoftext|>"},
              {"unk_token", "<|endoftext|>"}};
    case Family::t5: return {{"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}};
    default: return {};
  }
}

io::Json family_steps(Family family, const io::Json& settings) {
  // GPT-2's class is left out: models such as SmolLM2 name it, and were trained with other steps.
  JsonObject steps;
  if (family == Family::bert || family == Family::mpnet) steps = wordpiece_steps(settings);
  if (family == Family::roberta) steps = byte_level_steps(settings);
  if (family == Family::xlm_roberta) {
    steps = sentencepiece_steps(settings.get("add_prefix_space", true));
  }
  if (family == Family::t5) steps = sentencepiece_steps(true);
  return io::Json::parse(steps.text(), "tokenizer_config.json");
}

std::optional<io::Json> convert_vocabulary(Family family, const io::Json& settings,
                                           const SpecialTokens& special_tokens,
                                           io::ModelFiles& files) {
  if ((family == Family::bert || family == Family::mpnet) && files.contains("vocab.txt")) {
    return convert_wordpiece(files, special_tokens.at("unk_token"));
  }
  if ((family == Family::roberta || family == Family::gpt2) && files.contains("vocab.json")) {
    return convert_bpe(files, byte_level_steps(settings));
  }
  return std::nullopt;
}

}  // namespace weft::text
