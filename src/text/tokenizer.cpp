#include "weft/tokenizer.h"

#include <unordered_map>
#include <unordered_set>

#include "core/format.h"
#include "io/json.h"
#include "text/added_tokens.h"
#include "text/decoder.h"
#include "text/model.h"
#include "text/normalizer.h"
#include "text/post_processor.h"
#include "text/pre_tokenizer.h"
#include "text/utf8.h"

namespace weft {

using text::Flush;

/// The stages that tokenizer.json describes.
struct Tokenizer::Pipeline {
  explicit Pipeline(const io::Json& json)
      : model(text::read_model(json["model"])),
        normalize(text::read_normalizer(json.find("normalizer"))),
        pre_tokenize(text::read_pre_tokenizer(json.find("pre_tokenizer"))),
        frame(text::read_post_processor(json.find("post_processor"))),
        decoder(json.find("decoder")),
        size(model->vocabulary().size()) {
    if (const auto tokens = json.find("added_tokens")) {
      for (const io::Json& token : tokens->items()) add_token(token);
    }
  }

  /// Like `tokenizers`, this numbers new tokens in order, whatever id the file gives them.
  void add_token(const io::Json& json) {
    const auto content = json.get<std::string_view>("content");
    if (content.empty()) return;
    const auto known = id_of(content);
    const text::AddedToken token{.id = known ? *known : size++,
                                 .single_word = json.get("single_word", false),
                                 .lstrip = json.get("lstrip", false),
                                 .rstrip = json.get("rstrip", false)};
    added.add(content, token.id);
    const bool special = json.get("special", false);
    if (special) special_ids.insert(token.id);
    if (json.get("normalized", !special)) {
      normalized_spellings[token.id] = normalize(content);
      normalized_tokens.add(normalized_spellings[token.id], token);
    } else {
      raw_tokens.add(content, token);
    }
  }

  void encode(std::string_view input, std::vector<int32_t>& ids) const {
    const text::WordSink tokenize = [&](text::Word word) { model->tokenize(word.text, ids); };
    for (const auto& raw : raw_tokens.split(input)) {
      if (raw.id) {
        ids.push_back(*raw.id);
        continue;
      }
      const std::string normalized = normalize(raw.text);
      for (const auto& part : normalized_tokens.split(normalized)) {
        if (part.id) {
          ids.push_back(*part.id);
        } else {
          pre_tokenize({part.text, raw.is_at_start && part.is_at_start}, tokenize);
        }
      }
    }
  }

  std::optional<int32_t> id_of(std::string_view token) const {
    const auto id = added.id_of(token);
    return id ? id : model->vocabulary().id_of(token);
  }

  std::optional<std::string_view> token_of(int32_t id) const {
    const auto spelling = normalized_spellings.find(id);
    if (spelling != normalized_spellings.end()) return spelling->second;
    const auto token = added.token_of(id);
    return token ? token : model->vocabulary().token_of(id);
  }

  text::Decoder::Tokens tokens_of(std::span<const int32_t> ids, bool skip_special) const {
    text::Decoder::Tokens tokens;
    for (const int32_t id : ids) {
      if (skip_special && special_ids.contains(id)) continue;
      if (const auto token = token_of(id)) tokens.emplace_back(*token);
    }
    return tokens;
  }

  std::unique_ptr<text::Model> model;
  text::Normalizer normalize;
  text::PreTokenizer pre_tokenize;
  text::Frame frame;
  text::Decoder decoder;

  text::Vocabulary added;
  text::AddedTokenFinder raw_tokens;
  text::AddedTokenFinder normalized_tokens;
  std::unordered_map<int32_t, std::string> normalized_spellings;
  std::unordered_set<int32_t> special_ids;
  int32_t size;
};

Tokenizer::Tokenizer(std::shared_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

Tokenizer Tokenizer::from_pretrained(std::string_view model, hub::Options options) {
  return from_file(hub::Repository(model, std::move(options)).file("tokenizer.json"));
}

Tokenizer Tokenizer::from_file(const std::filesystem::path& path) {
  return Tokenizer(std::make_shared<const Pipeline>(io::Json::from_file(path)));
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  if (const size_t valid = text::valid_length(text); valid < text.size()) {
    fail<ValueError>("encode: the text is not UTF-8: byte {} is 0x{:02X}. Convert it to UTF-8.",
                     valid, static_cast<uint8_t>(text[valid]));
  }
  const text::Frame frame = add_special_tokens ? pipeline_->frame : text::Frame();
  std::vector<int32_t> ids = frame.before;
  pipeline_->encode(text, ids);
  ids.insert(ids.end(), frame.after.begin(), frame.after.end());
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids, bool skip_special_tokens) const {
  text::Decoder decoder = pipeline_->decoder;
  return decoder.feed(pipeline_->tokens_of(ids, skip_special_tokens), Flush::everything);
}

int32_t Tokenizer::vocab_size() const { return pipeline_->size; }

std::optional<int32_t> Tokenizer::token_to_id(std::string_view token) const {
  return pipeline_->id_of(token);
}

std::optional<std::string> Tokenizer::id_to_token(int32_t id) const {
  return std::optional<std::string>(pipeline_->token_of(id));
}

struct DecodeStream::State {
  std::string feed(std::span<const int32_t> ids, Flush flush) {
    return decoder.feed(pipeline->tokens_of(ids, skip_special_tokens), flush);
  }

  text::Decoder decoder;
  std::shared_ptr<const Tokenizer::Pipeline> pipeline;
  bool skip_special_tokens;
};

DecodeStream::DecodeStream(Tokenizer tokenizer, std::span<const int32_t> prompt,
                           bool skip_special_tokens)
    : state_(std::make_unique<State>(State{tokenizer.pipeline_->decoder,
                                           std::move(tokenizer.pipeline_), skip_special_tokens})) {
  state_->feed(prompt, Flush::characters);
}

DecodeStream::DecodeStream(DecodeStream&&) noexcept = default;
DecodeStream& DecodeStream::operator=(DecodeStream&&) noexcept = default;
DecodeStream::~DecodeStream() = default;

std::string DecodeStream::step(int32_t id) { return state_->feed({&id, 1}, Flush::nothing); }

std::string DecodeStream::finish() { return state_->feed({}, Flush::everything); }

}  // namespace weft
