#include "weft/tokenizer.h"

#include <unordered_map>
#include <unordered_set>

#include "core/format.h"
#include "io/json.h"
#include "text/added_tokens.h"
#include "text/chat_template.h"
#include "text/decoder.h"
#include "text/description.h"
#include "text/model.h"
#include "text/normalizer.h"
#include "text/post_processor.h"
#include "text/pre_tokenizer.h"
#include "text/utf8.h"

namespace weft {

using text::Flush;

/// The stages that a model's files describe.
struct Tokenizer::Pipeline {
  explicit Pipeline(const text::Description& description)
      : model(text::read_model(description.tokenizer["model"])),
        normalize(text::read_normalizer(description.step("normalizer"))),
        pre_tokenize(text::read_pre_tokenizer(description.step("pre_tokenizer"))),
        decoder(description.step("decoder"), description.cleans_up_spaces),
        special_tokens(description.special_tokens),
        model_max_length(description.model_max_length),
        chat_template(description.chat_template),
        truncates_start(description.truncates_start),
        size(model->vocabulary().size()) {
    for (const auto& token : description.added_tokens) add_token(token);
    post_processor = choose_post_processor(description);
  }

  /// Like `tokenizers`, this numbers new tokens in order, whatever id the file gives them.
  void add_token(const text::AddedTokenSpec& spec) {
    if (spec.content.empty()) return;
    const auto known = id_of(spec.content);
    const text::AddedToken token{known ? *known : size++, spec.single_word, spec.lstrip,
                                 spec.rstrip};
    added.add(spec.content, token.id);
    if (spec.special) special_ids.insert(token.id);
    if (spec.normalized) {
      normalized_spellings[token.id] = normalize(spec.content);
      normalized_tokens.add(normalized_spellings[token.id], token);
    } else {
      raw_tokens.add(spec.content, token);
    }
  }

  text::PostProcessor choose_post_processor(const text::Description& description) const {
    using text::Family;
    const auto id_for = [&](const char* role) {
      const auto id = id_of(special_tokens.at(role));
      if (!id) fail<IoError>("tokenizer_config.json: \"{}\" is empty.", role);
      return *id;
    };
    if (description.family == Family::bert) {
      return text::PostProcessor::bert(id_for("cls_token"), id_for("sep_token"));
    }
    if (description.family == Family::mpnet || description.family == Family::roberta) {
      return text::PostProcessor::roberta(id_for("cls_token"), id_for("sep_token"));
    }
    if (description.adds_bos) return text::PostProcessor::prefix(id_for("bos_token"));
    return text::read_post_processor(description.step("post_processor"));
  }

  std::vector<int32_t> encode(std::string_view input) const {
    text::check_utf8("encode", input);
    std::vector<int32_t> ids;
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
    return ids;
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
  text::PostProcessor post_processor;
  text::Decoder decoder;

  text::SpecialTokens special_tokens;
  std::optional<int64_t> model_max_length;
  std::optional<std::string> chat_template;
  bool truncates_start;

  text::Vocabulary added;
  text::AddedTokenFinder raw_tokens;
  text::AddedTokenFinder normalized_tokens;
  std::unordered_map<int32_t, std::string> normalized_spellings;
  std::unordered_set<int32_t> special_ids;
  int32_t size;
};

Tokenizer::Tokenizer(std::shared_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}

Tokenizer Tokenizer::from_pretrained(std::string_view model, hub::Options options) {
  hub::Repository repository(model, std::move(options));
  return from_pretrained(repository);
}

Tokenizer Tokenizer::from_pretrained(hub::Repository& repository) {
  return Tokenizer(
      std::make_shared<const Pipeline>(text::Description::from_repository(repository)));
}

Tokenizer Tokenizer::from_file(const std::filesystem::path& path) {
  return Tokenizer(
      std::make_shared<const Pipeline>(text::Description::from_json(io::Json::from_file(path))));
}

std::vector<int32_t> Tokenizer::encode(std::string_view text, bool add_special_tokens) const {
  return encode_input(text, std::nullopt, {.add_special_tokens = add_special_tokens}).ids;
}

Encoding Tokenizer::encode_input(std::string_view text, std::optional<std::string_view> pair,
                                 const EncodeOptions& options) const {
  std::vector<std::vector<int32_t>> texts;
  texts.push_back(pipeline_->encode(text));
  if (pair) texts.push_back(pipeline_->encode(*pair));
  return pipeline_->post_processor.apply(texts, options, pipeline_->truncates_start);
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

std::optional<int64_t> Tokenizer::model_max_length() const { return pipeline_->model_max_length; }

std::optional<std::string> Tokenizer::special_token(std::string_view role) const {
  const auto found = pipeline_->special_tokens.find(role);
  return found == pipeline_->special_tokens.end() ? std::nullopt : std::optional(found->second);
}

const std::optional<std::string>& Tokenizer::chat_template() const {
  return pipeline_->chat_template;
}

std::string Tokenizer::apply_chat_template(std::span<const Message> messages,
                                           const TemplateOptions& options) const {
  return text::render_chat(chat_template(), pipeline_->special_tokens, messages, options);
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
